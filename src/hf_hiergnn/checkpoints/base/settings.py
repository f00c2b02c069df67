"""The settings for summarizing that a model carries, and keeping them through training."""

import copy
import functools
import json
from pathlib import Path
from typing import Any

from transformers import GenerationConfig, PreTrainedConfig, PreTrainedModel

# Beside an adapter on a stock model, a config.json would make transformers look for whole weights.
BASE_SETTINGS_NAME = "base_settings.json"
RECORD_NAME = "training_run.json"
_CONFIG_FIELDS = ("task_specific_params", "max_source_length")
# What a fine-tuned model read of a long text: its head, or key sentences that fill its window.
HEAD, WINDOW = "head", "window"
# Nobody sets these by hand in a summarizer, so together they show that the trainer was there.
_TRAINERS_MARKS = ("assistant_lookbehind", "target_lookbehind", "epsilon_cutoff", "eta_cutoff")


def summarization_settings(config: PreTrainedConfig) -> dict[str, Any]:
    """Return a config's settings for summarization, where T5 keeps its prefix."""
    return (getattr(config, "task_specific_params", None) or {}).get("summarization", {})


def set_summarization_settings(config: PreTrainedConfig, **settings: Any) -> None:
    """Change some of a config's settings for summarization."""
    tasks = getattr(config, "task_specific_params", None) or {}
    changed = summarization_settings(config) | settings
    config.task_specific_params = tasks | {"summarization": changed}


def record_file(folder: str | Path) -> Path | None:
    """Find a run's record in its folder or, for a checkpoint, in the folder above."""
    above = [Path(folder).resolve().parent] if Path(folder).name.startswith("checkpoint-") else []
    return next(
        filter(Path.is_file, (Path(place, RECORD_NAME) for place in (folder, *above))), None
    )


def recorded_options(folder: str | Path) -> dict[str, Any]:
    """Return the options that `hiergnn train` was given for the model in a folder, if any."""
    file = record_file(folder)
    return json.loads(file.read_text(encoding="utf-8")).get("settings", {}) if file else {}


def apply_recorded_reading(config: PreTrainedConfig, options: dict[str, Any]) -> None:
    """Make a model read as it was trained to, which earlier releases kept only in the record."""
    cut_at_head = options and options.get("truncation", True)  # The first release always cut.
    if not cut_at_head or "long_texts" in summarization_settings(config):
        return
    set_summarization_settings(config, long_texts=HEAD)
    if (limit := options.get("max_source_length")) and not getattr(config, "max_source_length", 0):
        config.max_source_length = min(limit, getattr(config, "max_position_embeddings", limit))


def save_base_settings(model: PreTrainedModel, folder: Path) -> None:
    """Save, beside an adapter on a stock model, the settings that its base does not have."""
    config = {name: getattr(model.config, name, None) for name in _CONFIG_FIELDS}
    saved = {"config": config, "generation_config": model.generation_config.to_diff_dict()}
    (folder / BASE_SETTINGS_NAME).write_text(json.dumps(saved, indent=2) + "\n", encoding="utf-8")


def load_base_settings(model: PreTrainedModel, file: Path) -> None:
    """Give a stock model the settings that were saved with its adapter."""
    saved = json.loads(file.read_text(encoding="utf-8"))
    for name in _CONFIG_FIELDS:
        if (value := saved["config"].get(name)) is not None:
            setattr(model.config, name, value)
    model.generation_config = GenerationConfig.from_dict(saved["generation_config"])


def keep_generation_config(trainer_class: Any) -> None:
    """Wrap `Seq2SeqTrainer.prediction_step`, so that it leaves a model's settings as they were.

    To pad its predictions, it fills every unset field of the model's own generation config with
    transformers' defaults. The model would then be saved with `max_length: 20`.
    """
    step = trainer_class.prediction_step

    @functools.wraps(step)
    def prediction_step(self: Any, *args: Any, **kwargs: Any) -> Any:
        config = getattr(self.model, "generation_config", None)
        unset = [name for name, value in getattr(config, "__dict__", {}).items() if value is None]
        try:
            return step(self, *args, **kwargs)
        finally:
            for name in unset:
                setattr(config, name, None)

    trainer_class.prediction_step = prediction_step


def without_trainers_defaults(config: GenerationConfig) -> GenerationConfig:
    """Copy a generation config, unsetting the defaults that `Seq2SeqTrainer` wrote into it.

    This is for models that were trained without `keep_generation_config`.
    """
    config = copy.deepcopy(config)
    defaults = GenerationConfig._get_default_generation_params()
    if all(getattr(config, name, None) == defaults.get(name, ...) for name in _TRAINERS_MARKS):
        for name, default in defaults.items():
            if getattr(config, name, None) == default:
                setattr(config, name, None)
    return config
