"""Ties the last layer's tree to annotated parents. Not in the paper."""

from dataclasses import dataclass

import torch
from torch import Tensor

from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.training.losses.base import Loss, Step


@dataclass
class EdgeLoss(Loss):
    """Teaches the last layer's tree from sentences with known parents.

    It owns the column `parents`: for each sentence, its parent's index, -1 for the root, or -100
    where that is unknown.

    Args:
        weight: Its weight beside the likelihood loss.
    """

    weight: float
    columns = ("parents",)
    needs = ("output_graph",)
    needs_decoder = False

    def __call__(self, step: Step) -> Tensor:
        parents = step.batch["parents"]
        roots, edges = (step.outputs[f"{part}_marginals"][:, -1] for part in ("root", "edge"))
        known = parents != IGNORED_LABEL
        chances = torch.cat([roots[:, None], edges], 1).gather(
            1, (parents + 1).clamp(min=0)[:, None]
        )
        surprise = -(chances[:, 0] + 1e-6).log() * known
        if known.any():
            step.measures["edge_loss"] = surprise.sum() / known.sum()
        # A sentence counts as one label does, since a tree's size is unrelated to its summary's.
        return self.weight * surprise.sum()
