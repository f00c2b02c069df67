"""What a run was started with, and where it can go on from."""

import json
import math
import os
from pathlib import Path
from typing import Any, TypedDict

from hf_hiergnn.checkpoints.base.settings import RECORD_NAME, record_file

TRAINER_STATE_NAME = "trainer_state.json"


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
    file = record_file(folder)
    return json.loads(file.read_text(encoding="utf-8")) if file else {}


def write_record(folder: Path, record: RunRecord) -> None:
    """Write a run's record atomically."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"_{RECORD_NAME}"
    draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    os.replace(draft, folder / RECORD_NAME)


def last_whole_checkpoint(folder: Path, before_step: float = math.inf) -> Path | None:
    """Find the latest checkpoint that has its trainer state, which is written last."""
    steps = {}
    for checkpoint in folder.glob("checkpoint-*"):
        try:
            state = json.loads((checkpoint / TRAINER_STATE_NAME).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            continue
        if state["global_step"] < before_step:
            steps[checkpoint] = state["global_step"]
    return max(steps, key=steps.__getitem__, default=None)
