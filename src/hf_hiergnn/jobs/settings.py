"""Whether a run may go on with the rows of an earlier one."""

import warnings
from pathlib import Path
from typing import Any

from hf_hiergnn.checkpoints.base.catalog import is_older_bundle

# Besides the pipeline's options, a run's settings hold these.
MODEL, MODEL_PARTS, PRECISION_USED, COLUMNS = "model", "model parts", "precision used", "columns"
_MOST_NAMED, _LONGEST_VALUE = 4, 40


def check_settings(output: Path, saved: dict[str, Any], current: dict[str, Any]) -> None:
    """Raise an error that names each setting that would make new rows differ from the old."""
    has_newer_weights = is_older_bundle(saved[MODEL], current[MODEL])
    changes = [] if has_newer_weights else _model_changes(saved, current)
    before, now = _options(saved), _options(current)
    changes += [
        _change(name, before.get(name), now.get(name))
        for name in before | now
        if before.get(name) != now.get(name)
    ]
    if changes:
        raise ValueError(
            f"{output} was written with another {' and another '.join(changes)}. Name another "
            "output, or delete it to start again."
        )
    if has_newer_weights:
        warnings.warn(
            f"{output} was begun with older weights of this model. Its rows stay, and the newer "
            "weights write the rest.",
            stacklevel=1,
        )
    # The default follows the device, and a run may move to another.
    if PRECISION_USED in saved and saved[PRECISION_USED] != current[PRECISION_USED]:
        warnings.warn(
            f"{output} was begun in {saved[PRECISION_USED]}, and the rest is written in "
            f"{current[PRECISION_USED]}, which may word a summary differently.",
            stacklevel=1,
        )


def _options(settings: dict[str, Any]) -> dict[str, Any]:
    others = MODEL, MODEL_PARTS, PRECISION_USED, COLUMNS
    options = {name: value for name, value in settings.items() if name not in others}
    columns = settings[COLUMNS]  # Those after the summary follow from the options.
    return options | {"keep_columns": ", ".join(columns[1 : columns.index("summary_text")]) or None}


def _model_changes(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    before, now = saved.get(MODEL_PARTS, {}), current.get(MODEL_PARTS, {})
    # A field that only one side has came or went with an upgrade, of ours or of transformers.
    parts = [
        name if name in ("weights", "tokenizer") else _change(name, before[name], now[name])
        for name in before
        if name in now and before[name] != now[name]
    ]
    if len(parts) > _MOST_NAMED:
        parts[_MOST_NAMED:] = [f"{len(parts) - _MOST_NAMED} more"]
    if parts:
        return [f"model, which differs in {', '.join(parts)}"]
    return [MODEL] if saved[MODEL] != current[MODEL] else []


def _change(name: str, before: object, now: object) -> str:
    then, today = ("unset" if value is None else repr(value) for value in (before, now))
    if max(len(then), len(today)) > _LONGEST_VALUE:
        return name
    return f"{name} ({then}, and now {today})"
