"""One training run, from checked options to a saved model."""

import json
import logging
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, Seq2SeqTrainingArguments, set_seed

from hf_hiergnn.catalog import BUNDLES
from hf_hiergnn.checkpoints.record import last_whole_checkpoint, refuse_another_run, write_record
from hf_hiergnn.training.data import load_rows
from hf_hiergnn.training.extractive import AttnGCNFamily
from hf_hiergnn.training.family import Family
from hf_hiergnn.training.generative import BartFamily, PointerFamily
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.trainer import GraphTrainer

FAMILIES: dict[str, type[Family]] = {
    "bart": BartFamily,
    "pointer": PointerFamily,
    "attn-gcn": AttnGCNFamily,
}
# A resumed run may change anything else, such as its length or how often it saves.
_FIXED_OPTIONS = (
    "architecture model_revision max_source_length max_target_length freeze_backbone "
    "graph_learning_rate root_loss_weight root_steps oracle oracle_sentences"
).split()
_FIXED_ARGUMENTS = ("seed", "learning_rate", "optim", "label_smoothing_factor")

logger = logging.getLogger(__name__)


@dataclass
class Plan:
    options: TrainOptions
    arguments: Seq2SeqTrainingArguments
    overrides: dict[str, Any]  # of the model's config
    decoding: dict[str, Any]


def train(plan: Plan) -> None:
    options, arguments, folder = plan.options, plan.arguments, Path(plan.arguments.output_dir)
    _fix_global_batch(arguments, options.global_batch_size)
    source = options.examples("train")
    if source is None:
        raise ValueError("Give --train-file or --dataset-name.")
    validation = options.examples("validation")
    if options.validation_file and arguments.eval_strategy == "no":
        arguments.do_eval = True
    if arguments.do_eval and validation is None:
        raise ValueError("Evaluation needs --validation-file. Give one, or --eval-strategy no.")

    with arguments.main_process_first():
        rows = load_rows(source, options, options.max_train_samples)
        validation_rows = None
        if arguments.do_eval and validation is not None:
            validation_rows = load_rows(validation, options, options.max_eval_samples)
    record = _record(plan, source.name, len(rows), rows._fingerprint)
    refuse_another_run(folder, record["settings"])

    set_seed(arguments.seed)
    family = FAMILIES[options.architecture](options, arguments, plan.overrides, rows)
    _set_decoding(family.model, plan.decoding)
    with arguments.main_process_first():
        examples = family.prepare(rows, for_training=True)
        validation_examples = validation_rows and family.prepare(
            validation_rows, for_training=False
        )
    trainer = GraphTrainer(
        family.model,
        arguments,
        data_collator=family.collate,
        train_dataset=examples,
        eval_dataset=validation_examples,
        processing_class=family.preprocessor,
        compute_metrics=validation_rows and family.compute_metrics(validation_rows),
        options=options,
        losses=family.losses(),
    )
    if arguments.should_save:
        write_record(folder, record)
    checkpoint = arguments.resume_from_checkpoint or last_whole_checkpoint(folder)
    if checkpoint:
        logger.warning("Resuming from %s.", checkpoint)
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    _finish(trainer, evaluates=validation_rows is not None)


def _finish(trainer: GraphTrainer, evaluates: bool) -> None:
    if trainer.options.coverage_steps:
        trainer.model.config.coverage = True
    if trainer.model.can_generate():
        trainer.model.config.use_cache = True  # The trainer turns it off.
    trainer.create_model_card()
    trainer.save_model()
    if trainer.args.should_save:
        trainer.save_state()
    if evaluates:
        trainer.save_metrics("eval", trainer.evaluate(), combined=False)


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
    if decoding:
        model.generation_config.update(**decoding)
        model.generation_config._from_model_config = False
        model.generation_config.validate(strict=True)


def _record(plan: Plan, data_name: str, rows: int, data_fingerprint: str) -> dict[str, Any]:
    """It goes into the model's card, so it holds no local paths."""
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
    record = {
        "base_model": base,
        "dataset": None if options.train_file or os.path.exists(data_name) else data_name,
        "data": Path(data_name).name,
        "rows": rows,
        "settings": settings,
    }
    return json.loads(json.dumps(record))
