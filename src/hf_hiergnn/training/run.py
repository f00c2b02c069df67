"""One training run, from checked options to a saved model."""

import json
import logging
import os
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import (
    EarlyStoppingCallback,
    PreTrainedModel,
    Seq2SeqTrainingArguments,
    set_seed,
)

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, is_bundled
from hf_hiergnn.checkpoints.export import refuse_public_repo
from hf_hiergnn.checkpoints.record import RunRecord, write_record
from hf_hiergnn.models.hiergnn.backbones import BACKBONES
from hf_hiergnn.models.vocabulary import vocabulary_of, without_sentence_marks
from hf_hiergnn.readers.examples import Examples
from hf_hiergnn.summarize.generation_options import generation_settings, most_positions
from hf_hiergnn.training.data import Rows, load_rows
from hf_hiergnn.training.divergence import StopOnDivergence
from hf_hiergnn.training.extractive import AttnGCNFamily
from hf_hiergnn.training.family import Family
from hf_hiergnn.training.folder import drop_replacement, finish_replacement, locked
from hf_hiergnn.training.hiergnn import family_on
from hf_hiergnn.training.lora import with_lora
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.pointer import PointerFamily
from hf_hiergnn.training.processes import first_process_first
from hf_hiergnn.training.resuming import (
    TRAINING_DATA,
    VALIDATION_DATA,
    Start,
    find_start,
    refuse_changes,
    settings_of,
)
from hf_hiergnn.training.stock import StockFamily
from hf_hiergnn.training.trainer import GraphTrainer

FAMILIES: dict[str, type[Family]] = {
    **{name: family_on(name) for name in BACKBONES},
    "pointer": PointerFamily,
    "attn-gcn": AttnGCNFamily,
    "stock": StockFamily,
}
_SPLITS = {  # with what to say when it is missing
    "train": "Give --train-file or --dataset-name.",
    "validation": "Evaluation needs --validation-file. Give one, or --eval-strategy no.",
    "test": "--do-predict needs --test-file.",
}

logger = logging.getLogger(__name__)


@dataclass
class Plan:
    """Everything that a training run was asked to do."""

    options: TrainOptions
    arguments: Seq2SeqTrainingArguments
    overrides: dict[str, Any]  # of the model's config
    decoding: dict[str, Any]


def train(plan: Plan) -> None:
    """Train a model, or resume its run, and save it."""
    options, arguments, folder = plan.options, plan.arguments, Path(plan.arguments.output_dir)
    _fix_global_batch(arguments, options.global_batch_size)
    sources = _sources(options, arguments)
    if arguments.push_to_hub and arguments.hub_private_repo:
        refuse_public_repo(arguments.hub_model_id or folder.resolve().name, arguments.hub_token)
    _refuse_replacing_the_base(options, folder)
    with locked(folder) if "train" in sources and arguments.should_save else nullcontext():
        _run(plan, sources)


def _run(plan: Plan, sources: dict[str, Examples]) -> None:
    options, arguments, folder = plan.options, plan.arguments, Path(plan.arguments.output_dir)
    limits = (options.max_train_samples, options.max_eval_samples, options.max_predict_samples)
    most = dict(zip(_SPLITS, limits, strict=True))
    with first_process_first(arguments):
        rows = {split: load_rows(each, options, most[split]) for split, each in sources.items()}
        if "train" in rows and arguments.should_save:
            finish_replacement(folder)
    start, settings = _start(plan, rows) if "train" in rows else (Start(folder), {})

    set_seed(arguments.seed)
    data = {split: each.data for split, each in rows.items()}
    family = FAMILIES[options.architecture](
        options, arguments, plan.overrides, next(iter(data.values())), start.checkpoint
    )
    refuse_changes(start, family.base_fingerprints)
    _set_decoding(family.model, plan.decoding, [])  # A bad one fails before hours of preparation.
    with first_process_first(arguments):
        examples = {split: family.prepare(each, split == "train") for split, each in data.items()}
    _set_decoding(family.model, plan.decoding, family.summary_lengths())
    if "train" in rows:
        examples["train"] = family.with_candidates(examples["train"], data["train"])
    model = family.model
    if options.lora:
        revision = None if is_bundled(options.model) else options.model_revision
        model = with_lora(model, options.lora_rank, revision)
    patience = options.early_stopping_patience
    trainer = GraphTrainer(
        model,
        arguments,
        data_collator=family.collate,
        train_dataset=examples.get("train"),
        eval_dataset=examples.get("validation"),
        processing_class=family.preprocessor,
        compute_metrics=data.get("validation") and family.compute_metrics(data["validation"]),
        losses=family.losses(),
        graph_learning_rate=options.graph_learning_rate,
        root_steps=options.root_steps,
        coverage_steps=options.coverage_steps,
        callbacks=[EarlyStoppingCallback(patience)] if patience else None,
    )
    if "train" in rows:
        settings = (start.begun_with or {}) | settings | family.base_fingerprints
        record = _record(options, sources["train"].name, len(data["train"]), settings)
        _fit(trainer, start, record, options.overwrite_output_dir)
    if "validation" in rows:
        trainer.save_metrics("eval", trainer.evaluate(), combined=False)
    if "test" in rows:
        _predict(trainer, family, data["test"], examples["test"])
    trainer.accelerator.wait_for_everyone()  # What comes next may load the model.


def _sources(options: TrainOptions, arguments: Seq2SeqTrainingArguments) -> dict[str, Examples]:
    arguments.do_eval = arguments.do_eval or bool(options.validation_file)
    only_scores = not (arguments.do_train or options.train_file) and (
        arguments.do_predict or bool(options.validation_file)
    )
    wanted = (not only_scores, arguments.do_eval, arguments.do_predict or bool(options.test_file))
    sources = {}
    for split in compress(_SPLITS, wanted):
        if (source := options.examples(split)) is None:
            raise ValueError(_SPLITS[split])
        sources[split] = source
    return sources


def _refuse_replacing_the_base(options: TrainOptions, folder: Path) -> None:
    if not (options.lora and options.overwrite_output_dir and os.path.isdir(str(options.model))):
        return
    base = Path(str(options.model)).resolve()
    if folder.resolve() == (base.parent if base.name.startswith("checkpoint-") else base):
        raise ValueError("An adapter would replace its own base. Name another --output-dir.")


def _start(plan: Plan, rows: dict[str, Rows]) -> tuple[Start, dict[str, Any]]:
    """Find what the run resumes, and return it with the settings for the run's record."""
    options, arguments = plan.options, plan.arguments
    settings = settings_of(options, arguments)
    settings |= {"model configuration": plan.overrides, TRAINING_DATA: rows["train"].identity}
    if arguments.load_best_model_at_end and "validation" in rows:
        settings[VALIDATION_DATA] = rows["validation"].identity
    start = find_start(
        Path(arguments.output_dir),
        settings,
        options.overwrite_output_dir,
        arguments.resume_from_checkpoint,
    )
    if start.begun_with and "truncation" not in start.begun_with:
        options.truncation = True  # The first release had no other way to read,
        del settings["truncation"]  # and the same command must resume its run again.
    return start, settings


def _fit(trainer: GraphTrainer, start: Start, record: RunRecord, overwrite: bool) -> None:
    arguments, folder = trainer.args, Path(trainer.args.output_dir)
    arguments.output_dir = str(start.folder)
    if arguments.should_save:
        if overwrite and not start.checkpoint:
            drop_replacement(folder)
        write_record(start.folder, record)
    if start.checkpoint:
        logger.warning("Resuming from %s.", start.checkpoint)
    if start.folder != folder:
        logger.warning("Training in %s. It replaces %s once it is done.", start.folder, folder)
    trainer.add_callback(StopOnDivergence(trainer))
    trainer.train(resume_from_checkpoint=start.checkpoint and str(start.checkpoint))
    if trainer.coverage_steps:
        trainer.model.config.coverage = True
    if trainer.model.can_generate():
        trainer.model.config.use_cache = True  # The trainer turns it off.
    trainer.create_model_card()
    trainer.save_model()
    if arguments.should_save:
        trainer.save_state()
    trainer.accelerator.wait_for_everyone()
    if arguments.should_save:
        finish_replacement(folder)
    arguments.output_dir = str(folder)


def _predict(trainer: GraphTrainer, family: Family, rows: Dataset, examples: Dataset) -> None:
    trainer.compute_metrics = family.compute_metrics(rows)
    output = trainer.predict(examples, metric_key_prefix="predict")
    trainer.save_metrics("predict", output.metrics, combined=False)
    if trainer.args.predict_with_generate and trainer.args.should_save:
        decode, lines = vocabulary_of(family.preprocessor).decode, []
        for ids, text in zip(output.predictions, rows["text"], strict=True):
            summary = without_sentence_marks(decode(ids[ids >= 0].tolist(), text), text)
            lines.append(" ".join(summary.split()) + "\n")
        Path(trainer.args.output_dir, "generated_predictions.txt").write_text(
            "".join(lines), "utf-8"
        )


def _fix_global_batch(arguments: Seq2SeqTrainingArguments, size: int | None) -> None:
    """Take the largest batch a device, up to the one asked for, that divides its share."""
    if size is None:
        return
    devices = arguments.world_size * max(arguments.n_gpu, 1)
    share, left_over = divmod(size, devices)
    if left_over or share < 1:
        raise ValueError(f"A global batch of {size} cannot be shared equally by {devices} devices.")
    most = min(share, arguments.per_device_train_batch_size)
    batch = next(each for each in range(most, 0, -1) if share % each == 0)
    arguments.per_device_train_batch_size, arguments.gradient_accumulation_steps = (
        batch,
        share // batch,
    )


def _set_decoding(model: PreTrainedModel, decoding: dict[str, Any], lengths: list[int]) -> None:
    """Store the settings that the pipeline would use, so that `generate` and validation agree."""
    if not model.can_generate():
        return
    config, _, minimum_asked, maximum_asked = generation_settings(model, decoding)
    if lengths:
        # The base's lengths give way to those of the references, less one stray row in a hundred.
        # `generate` also counts the decoder's start token.
        shortest = int(np.percentile(lengths, 1, method="lower"))
        longest = min(int(np.percentile(lengths, 99, method="higher")) + 1, most_positions(model))
        if not maximum_asked and longest > config.max_length:
            config.max_length = longest
            logger.warning(f"The model's max_length is now {longest}, to hold the references.")
        if not minimum_asked and config.min_length > np.median(lengths):
            config.min_length = shortest
            logger.warning(
                f"The model's min_length is now {shortest}, as the references are short."
            )
    for name in ("early_stopping", "length_penalty"):
        if config.num_beams == 1 and name not in decoding:
            setattr(config, name, None)  # It was meant for a beam search.
    config._from_model_config = False
    config.validate(strict=True)
    model.generation_config = config


def _record(
    options: TrainOptions, data_name: str, rows: int, settings: dict[str, Any]
) -> RunRecord:
    """Describe a run for its model's card, without local paths."""
    local = options.model is not None and os.path.isdir(options.model)
    record: RunRecord = {
        "base_model": None if local else BUNDLES.get(options.model or "", (options.model,))[0],
        "dataset": None if options.train_file or os.path.exists(data_name) else data_name,
        "data": Path(data_name).name,
        "rows": rows,
        "settings": settings,
    }
    return json.loads(json.dumps(record, default=str))
