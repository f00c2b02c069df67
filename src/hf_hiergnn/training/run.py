"""One training run, from checked options to a saved model."""

import json
import logging
import os
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import EarlyStoppingCallback, PreTrainedModel, Seq2SeqTrainingArguments, set_seed
from transformers.utils import ADAPTER_CONFIG_NAME, SAFE_WEIGHTS_NAME

from hf_hiergnn.checkpoints.base.catalog import BUNDLES
from hf_hiergnn.checkpoints.export import refuse_public_repo
from hf_hiergnn.checkpoints.record import (
    RunRecord,
    forget_run,
    last_whole_checkpoint,
    read_record,
    refuse_another_run,
    write_record,
)
from hf_hiergnn.models.vocabulary import vocabulary_of
from hf_hiergnn.readers.examples import Examples
from hf_hiergnn.summarize.generation_options import generation_settings
from hf_hiergnn.training.bart import BartFamily
from hf_hiergnn.training.data import load_rows
from hf_hiergnn.training.extractive import AttnGCNFamily
from hf_hiergnn.training.family import Family
from hf_hiergnn.training.lora import with_lora
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.pointer import PointerFamily
from hf_hiergnn.training.processes import first_process_first
from hf_hiergnn.training.stock import StockFamily
from hf_hiergnn.training.trainer import GraphTrainer

FAMILIES: dict[str, type[Family]] = {
    "bart": BartFamily,
    "pointer": PointerFamily,
    "attn-gcn": AttnGCNFamily,
    "stock": StockFamily,
}
_SPLITS = {  # with what to say when it is missing
    "train": "Give --train-file or --dataset-name.",
    "validation": "Evaluation needs --validation-file. Give one, or --eval-strategy no.",
    "test": "--do-predict needs --test-file.",
}
# A resumed run may change anything else, such as its length or how often it saves.
_FIXED_OPTIONS = (
    "architecture model_revision max_source_length max_target_length freeze_backbone "
    "graph_learning_rate root_loss_weight root_steps oracle oracle_sentences "
    "truncation attach_full_stops edge_loss_weight source_prefix lora lora_rank facts"
).split()
_FIXED_ARGUMENTS = ("seed", "learning_rate", "optim", "label_smoothing_factor")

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
    limits = (options.max_train_samples, options.max_eval_samples, options.max_predict_samples)
    most = dict(zip(_SPLITS, limits, strict=True))
    with first_process_first(arguments):
        rows = {split: load_rows(each, options, most[split]) for split, each in sources.items()}
        if options.overwrite_output_dir and "train" in rows and arguments.should_save:
            forget_run(folder)
    if (begun := read_record(folder).get("settings")) and "truncation" not in begun:
        options.truncation = True  # It began before there was another way to read.
    options.truncation = bool(options.truncation)
    if "train" in rows:
        record = _record(
            plan, sources["train"].name, len(rows["train"].data), rows["train"].identity
        )
        if not options.overwrite_output_dir:
            refuse_another_run(folder, record["settings"])

    set_seed(arguments.seed)
    data = {split: each.data for split, each in rows.items()}
    family = FAMILIES[options.architecture](
        options, arguments, plan.overrides, next(iter(data.values()))
    )
    _set_decoding(family.model, plan.decoding)
    with first_process_first(arguments):
        examples = {split: family.prepare(each, split == "train") for split, each in data.items()}
    patience = options.early_stopping_patience
    trainer = GraphTrainer(
        with_lora(family.model, options.lora_rank) if options.lora else family.model,
        arguments,
        data_collator=family.collate,
        train_dataset=examples.get("train"),
        eval_dataset=examples.get("validation"),
        processing_class=family.preprocessor,
        compute_metrics=data.get("validation") and family.compute_metrics(data["validation"]),
        options=options,
        losses=family.losses(),
        callbacks=[EarlyStoppingCallback(patience)] if patience else None,
    )
    if "train" in rows:
        _fit(trainer, record)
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


def _fit(trainer: GraphTrainer, record: RunRecord) -> None:
    arguments, folder = trainer.args, Path(trainer.args.output_dir)
    if arguments.should_save:
        write_record(folder, record)
    checkpoint = arguments.resume_from_checkpoint or last_whole_checkpoint(folder)
    if checkpoint:
        logger.warning("Resuming from %s.", checkpoint)
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    if trainer.options.coverage_steps:
        trainer.model.config.coverage = True
    if trainer.model.can_generate():
        trainer.model.config.use_cache = True  # The trainer turns it off.
    if arguments.should_save:  # An earlier run's weights of the other kind would hide these.
        (folder / (SAFE_WEIGHTS_NAME if trainer.options.lora else ADAPTER_CONFIG_NAME)).unlink(True)
    trainer.create_model_card()
    trainer.save_model()
    if arguments.should_save:
        trainer.save_state()


def _predict(trainer: GraphTrainer, family: Family, rows: Dataset, examples: Dataset) -> None:
    trainer.compute_metrics = family.compute_metrics(rows)
    output = trainer.predict(examples, metric_key_prefix="predict")
    trainer.save_metrics("predict", output.metrics, combined=False)
    if trainer.args.predict_with_generate and trainer.args.should_save:
        decode, pairs = (
            vocabulary_of(family.preprocessor).decode,
            zip(output.predictions, rows["text"], strict=True),
        )
        lines = (
            " ".join(decode(ids[ids >= 0].tolist(), text).split()) + "\n" for ids, text in pairs
        )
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


def _set_decoding(model: PreTrainedModel, decoding: dict[str, Any]) -> None:
    """Store the settings that the pipeline would use, so that `generate` and validation agree."""
    if not model.can_generate():
        return
    config = generation_settings(model, decoding).config
    for name in ("early_stopping", "length_penalty"):
        if config.num_beams == 1 and name not in decoding:
            setattr(config, name, None)  # It was meant for a beam search.
    config._from_model_config = False
    config.validate(strict=True)
    model.generation_config = config


def _record(plan: Plan, data_name: str, rows: int, data_fingerprint: str) -> RunRecord:
    """Describe a run for its model's card, without local paths."""
    options = plan.options
    local = options.model is not None and os.path.isdir(options.model)
    base = None if local else BUNDLES.get(options.model or "", (options.model,))[0]
    settings = {name: asdict(options)[name] for name in _FIXED_OPTIONS}
    settings |= {name: getattr(plan.arguments, name) for name in _FIXED_ARGUMENTS}
    settings |= {
        "model": Path(str(options.model)).resolve().name if local else options.model,
        "model configuration": plan.overrides,
        "training data": data_fingerprint,
    }
    record: RunRecord = {
        "base_model": base,
        "dataset": None if options.train_file or os.path.exists(data_name) else data_name,
        "data": Path(data_name).name,
        "rows": rows,
        "settings": settings,
    }
    return json.loads(json.dumps(record))
