"""Stopping a run that has diverged, before it saves over what was sound."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState

from hf_hiergnn.checkpoints.record import last_whole_checkpoint

# A loss this many times the first, or that of a blind guess, has exploded. So have weights whose
# root mean square is this many times their first, or 1.
_EXPLOSION, _LOSS_OF_A_GUESS = 100, 10.0
# Updates in a row with no sound loss. A few are float16's overflows, which its scaler skips.
_PATIENCE = 10


class StopOnDivergence(TrainerCallback):
    """Raises once the weights or the loss explode, and holds back checkpoints while in doubt.

    Every process judges the same sums, so all of them stop at the same step.
    """

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._losses: list[Tensor] = []  # of the current update
        self._loss_limit: float | None = None
        self._weight_limit = math.inf
        self._bad_losses = 0  # in a row
        self._owes_checkpoint = False
        training_step = trainer.training_step

        # No event of a callback is given the loss, and the log replaces one that is not finite.
        def watched_step(*args: Any, **kwargs: Any) -> Tensor:
            loss = training_step(*args, **kwargs)
            self._losses.append(loss.detach())
            return loss

        trainer.training_step = watched_step

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._weight_limit = _EXPLOSION * max(1.0, self._measure()[1])

    def on_step_end(self, _: Any, state: TrainerState, control: TrainerControl, **__: Any) -> None:
        loss, weight_size = self._measure()
        if self._loss_limit is None and math.isfinite(loss):
            self._loss_limit = _EXPLOSION * max(_LOSS_OF_A_GUESS, loss)
        is_sound = math.isfinite(loss) and loss <= (self._loss_limit or math.inf)
        self._bad_losses = 0 if is_sound else self._bad_losses + 1
        if not weight_size <= self._weight_limit:  # NaN fails every comparison.
            self._stop(state, "the weights have exploded")
        if self._bad_losses >= _PATIENCE:
            self._stop(state, "the loss has exploded")
        self._save_only_if_sound(control)

    def on_epoch_end(self, _: Any, __: TrainerState, control: TrainerControl, **___: Any) -> None:
        self._save_only_if_sound(control)

    def on_train_end(self, _: Any, state: TrainerState, *__: Any, **___: Any) -> None:
        if self._bad_losses > 1 or self._bad_losses == state.global_step > 0:
            self._stop(state, "the loss has exploded")

    def _save_only_if_sound(self, control: TrainerControl) -> None:
        is_due = control.should_save or self._owes_checkpoint
        control.should_save = is_due and not self._bad_losses
        self._owes_checkpoint = is_due and not control.should_save

    @torch.no_grad()
    def _measure(self) -> tuple[float, float]:
        """Return the update's loss and the trained weights' root mean square, over processes."""
        device = self._trainer.args.device
        trained = (weight for weight in self._trainer.model.parameters() if weight.requires_grad)
        shards = [
            weight.to_local() if hasattr(weight, "to_local") else weight for weight in trained
        ]
        norms = [torch.linalg.vector_norm(shard, dtype=torch.float32) for shard in shards]
        sums = torch.zeros(3, device=device)
        sums[0] = sum(loss.float().mean() for loss in self._losses)
        sums[1] = sum(norm.to(device).square() for norm in norms)
        sums[2] = float(sum(shard.numel() for shard in shards))
        self._losses.clear()
        loss, squares, count = self._trainer.accelerator.reduce(sums, "mean").tolist()
        return loss, math.sqrt(squares / max(count, 1))

    def _stop(self, state: TrainerState, cause: str) -> None:
        # A step's loss is that of the weights which the step before it left.
        first_unsound = state.global_step - self._bad_losses
        checkpoint = last_whole_checkpoint(Path(self._trainer.args.output_dir), first_unsound)
        kept = f" The last sound checkpoint is {checkpoint}." if checkpoint else ""
        raise ValueError(
            f"Training diverged by step {state.global_step}: {cause}, so no model was saved. "
            f"Try a lower --learning-rate or --graph-learning-rate.{kept}"
        )
