"""A run's output folder: its lock, and replacing the run in it without ever losing both.

A run that is to replace another trains in a subfolder, and moves up only once it has finished.
The subfolders start with an underscore, which keeps them out of the trainer's uploads.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from transformers.utils import ADAPTER_CONFIG_NAME, CONFIG_NAME

from hf_hiergnn.checkpoints.base.settings import RECORD_NAME
from hf_hiergnn.checkpoints.record import TRAINER_STATE_NAME, last_whole_checkpoint

_LOCK_NAME, _REPLACEMENT, _MOVING_IN = "_training.lock", "_replacement", "_moving_in"
_WEIGHTS = re.compile(
    r"checkpoint-\d+|(adapter_|pytorch_)?model(-\d+-of-\d+)?\.(safetensors|bin)(\.index\.json)?"
)
# What else a run leaves that the next may not write again. Any other file is the user's.
_OTHER_FILES = re.compile(
    r"((adapter|generation|processor|tokenizer)_)?config\.json|base_graph\.safetensors"
    r"|(base_settings|tokenizer|special_tokens_map|added_tokens|trainer_state)\.json"
    r"|(eval|predict)_results\.json|generated_predictions\.txt|hf_hiergnn_stub\.py"
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system drops the lock if the process is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_NAME)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another training is using {folder}. Wait for it, or name another --output-dir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def holds_a_run(folder: Path) -> bool:
    """Tell whether a folder holds a model or a checkpoint to go on from."""
    has_model = any((folder / name).exists() for name in (CONFIG_NAME, ADAPTER_CONFIG_NAME))
    return has_model or last_whole_checkpoint(folder) is not None


def replacement_of(folder: Path) -> Path:
    """Return where a folder's next run trains. Cards and repositories take the last name."""
    return folder / _REPLACEMENT / folder.resolve().name


def drop_replacement(folder: Path) -> None:
    """Delete the subfolder in which a replacement trains."""
    if (folder / _REPLACEMENT).exists():
        shutil.rmtree(folder / _REPLACEMENT)


def finish_replacement(folder: Path) -> None:
    """Put a finished replacement in place of the folder's run, or complete a stopped move.

    Weights go before their record and come after it, so none ever lie beside another's record.
    """
    replacement, moving = replacement_of(folder), folder / _MOVING_IN
    if _has_finished(replacement):
        for pattern in (_WEIGHTS, _OTHER_FILES):
            for path in [path for path in folder.iterdir() if pattern.fullmatch(path.name)]:
                _delete(path)
        replacement.rename(moving)
    if not moving.exists():
        return
    drop_replacement(folder)
    for state in moving.rglob(TRAINER_STATE_NAME):
        _point_at(folder, state)
    for path in sorted(moving.iterdir(), key=_moving_order):
        if path.is_dir() and (folder / path.name).is_dir():  # such as TensorBoard's logs
            shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
            shutil.rmtree(path)
        else:
            os.replace(path, folder / path.name)
    moving.rmdir()


def _has_finished(folder: Path) -> bool:
    """Tell whether a run wrote the whole of its trainer state, which comes last."""
    try:
        json.loads((folder / TRAINER_STATE_NAME).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return True


def _moving_order(path: Path) -> tuple[bool, bool]:
    return path.name != RECORD_NAME, bool(_WEIGHTS.fullmatch(path.name))


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _point_at(folder: Path, state_file: Path) -> None:
    """Give a trainer state the path that its best checkpoint has after the move."""
    state = json.loads(state_file.read_text(encoding="utf-8"))
    if best := state.get("best_model_checkpoint"):
        state["best_model_checkpoint"] = str(folder / Path(best).name)
        draft = state_file.with_suffix(".draft")
        draft.write_text(json.dumps(state, indent=2) + "\n", encoding="utf-8")
        os.replace(draft, state_file)
