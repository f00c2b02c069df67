"""Where a run goes on from, and the settings that it must repeat to do so."""

import json
import os
from dataclasses import fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from transformers import Seq2SeqTrainingArguments

from hf_hiergnn.checkpoints.base.settings import recorded_options
from hf_hiergnn.checkpoints.record import last_whole_checkpoint
from hf_hiergnn.training.folder import holds_a_run, replacement_of
from hf_hiergnn.training.options import TrainOptions

# A resumed run must repeat every other option, so a new one is compared unless it is listed here.
_MAY_CHANGE = " ".join(
    [
        # What is compared by its contents, or as the rows in an update.
        "model tokenizer_name *_file dataset_name",
        "*_batch_size gradient_accumulation_steps",
        # How long it trains.
        "max_steps num_train_epochs early_stopping_patience",
        # Saving, scoring and logging. Tokens must stay out of the record, too.
        "output_dir overwrite_output_dir resume_from_checkpoint restore_callback_* do_* save_*",
        "enable_jit_checkpoint push_to_hub hub_* token",
        "eval_* *_full_eval max_eval_samples max_predict_samples val_max_target_length",
        "predict* generation_* batch_eval_metrics include_*",
        "log* disable_tqdm report_to run_name project trackio_* debug skip_memory_metrics",
        # The machine, and how it is used.
        "use_cpu local_rank ddp_* fsdp* deepspeed accelerator_config parallelism_config",
        "torch_* tf32 full_determinism *liger_kernel* *_checkpointing* use_cache",
        "cache_dir cache_encodings *_workers dataloader_pin_memory dataloader_prefetch_factor",
        "dataloader_multiprocessing_context",
    ]
).split()
TRAINING_DATA, VALIDATION_DATA = "training data", "validation data"
BASE_WEIGHTS, VOCABULARY = "set of base weights", "vocabulary"
_FINGERPRINTS = (TRAINING_DATA, VALIDATION_DATA, BASE_WEIGHTS, VOCABULARY)


class Start(NamedTuple):
    """Where a run trains, and what it resumes."""

    folder: Path
    checkpoint: Path | None = None
    begun_with: dict[str, Any] | None = None  # the settings in the record of the run it resumes


def settings_of(options: TrainOptions, arguments: Seq2SeqTrainingArguments) -> dict[str, Any]:
    """List the options that decide a run's weights, as a record stores them."""
    settings = {
        field.name: getattr(group, field.name)
        for group in (options, arguments)
        for field in fields(group)
        if not any(fnmatchcase(field.name, pattern) for pattern in _MAY_CHANGE)
    }
    is_local = options.model is not None and os.path.isdir(options.model)
    settings["model"] = Path(str(options.model)).resolve().name if is_local else options.model
    settings["truncation"] = bool(options.truncation)
    settings["global_batch_size"] = (
        arguments.train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size
    )
    return settings


def find_start(
    folder: Path, settings: dict[str, Any], overwrite: bool, checkpoint: str | None
) -> Start:
    """Decide where a run trains. Raise if the folder holds another run that is to stay.

    Args:
        folder: The output folder.
        settings: Those of the new run.
        overwrite: Whether it is to replace what the folder holds.
        checkpoint: The one to resume, if the user named one.
    """
    replacement = replacement_of(folder)
    if overwrite:
        start = Start(replacement if holds_a_run(folder) else folder)
    elif holds_a_run(replacement) and not _differences(recorded_options(replacement), settings):
        start = Start(
            replacement, last_whole_checkpoint(replacement), recorded_options(replacement)
        )
    elif holds_a_run(folder):
        if not recorded_options(folder):
            raise ValueError(
                f"{folder} holds a model that this command did not write. "
                "Name another --output-dir."
            )
        start = Start(folder, last_whole_checkpoint(folder), recorded_options(folder))
        refuse_changes(start, settings)
    else:
        start = Start(folder)
    if checkpoint:
        named = Start(Path(checkpoint), Path(checkpoint), recorded_options(Path(checkpoint)))
        refuse_changes(named, settings)
        start = Start(start.folder, named.checkpoint, named.begun_with or start.begun_with)
    return start


def refuse_changes(start: Start, settings: dict[str, Any]) -> None:
    """Raise, and name what differs, if a run began with other settings."""
    if changes := _differences(start.begun_with or {}, settings):
        raise ValueError(
            f"{start.folder} holds a run with {', '.join(changes)}. Repeat its settings to resume "
            "it. For a new run, name another --output-dir or give --overwrite-output-dir."
        )


def _differences(before: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """Describe each changed setting. One that only one side knows is of another version."""
    now = json.loads(json.dumps(settings, default=str))
    return [
        f"another {name}" if name in _FINGERPRINTS else f"another {name} ({old}, not {now[name]})"
        for name, old in before.items()
        if name in now and old != now[name]
    ]
