"""What a run was started with, and where it can go on from."""

import json
import os
import shutil
from pathlib import Path
from typing import Any, TypedDict

from transformers.utils import CONFIG_NAME

RECORD_NAME, TRAINER_STATE_NAME = "training_run.json", "trainer_state.json"


class RunRecord(TypedDict, total=False):
    """What `hiergnn train` notes about a run. It is empty for a model from elsewhere."""

    base_model: str | None  # on the Hub
    bundle: str  # in place of a run, for a bundled model as it is
    dataset: str | None  # on the Hub
    data: str  # the name of the data set or file
    rows: int
    settings: dict[str, Any]  # options by name, which a resumed run must repeat


def read_record(folder: str | Path) -> RunRecord:
    """Read a run's record from its folder or, for a checkpoint, from the folder above."""
    above = [Path(folder).resolve().parent] if Path(folder).name.startswith("checkpoint-") else []
    for place in (Path(folder), *above):
        if (place / RECORD_NAME).is_file():
            return json.loads((place / RECORD_NAME).read_text(encoding="utf-8"))
    return {}


def write_record(folder: Path, record: RunRecord) -> None:
    """Write a run's record atomically."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"_{RECORD_NAME}"
    draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    os.replace(draft, folder / RECORD_NAME)


def last_whole_checkpoint(folder: Path) -> Path | None:
    """Find the latest checkpoint that has its trainer state, which is written last."""
    steps = {}
    for checkpoint in folder.glob("checkpoint-*"):
        try:
            state = json.loads((checkpoint / TRAINER_STATE_NAME).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            continue
        steps[checkpoint] = state["global_step"]
    return max(steps, key=steps.__getitem__, default=None)


def refuse_another_run(folder: Path, settings: dict[str, Any]) -> None:
    """Raise if the folder holds a model, or a run with other data or settings."""
    if last_whole_checkpoint(folder) is None and not (folder / CONFIG_NAME).exists():
        return
    if not (folder / RECORD_NAME).exists():
        raise ValueError(
            f"{folder} holds a model that this command did not write. Name another --output-dir."
        )
    saved = read_record(folder)["settings"]
    if changed := [name for name in saved if saved[name] != settings.get(name)]:
        raise ValueError(
            f"{folder} holds a run with another {', '.join(changed)}. Name another --output-dir."
        )


def forget_run(folder: Path) -> None:
    """Delete a run's checkpoints and record. Its last model stays until it is replaced."""
    for checkpoint in folder.glob("checkpoint-*"):
        if checkpoint.name.removeprefix("checkpoint-").isdecimal():
            shutil.rmtree(checkpoint)
    (folder / RECORD_NAME).unlink(missing_ok=True)
