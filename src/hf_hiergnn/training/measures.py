"""What the training log says of the graph: how sparse it is, and how much it selects."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from hf_hiergnn.models.graph_outputs import IGNORED_LABEL


@torch.no_grad()
def graph_measures(outputs: Mapping[str, Any], labels: Tensor) -> dict[str, Tensor]:
    """Summarize an output of `output_graph=True`. An entropy is 1 where nothing is selected."""
    if (sentence_ids := outputs.get("sentence_ids")) is None:
        return {}
    measures, sentences = {}, sentence_ids.amax(1) + 1
    if (sparsity := outputs.get("graph_sparsity")) is not None:
        measures["edge_sparsity"], measures["root_sparsity"] = sparsity.view(-1, 2).mean(0)
        # Each sentence has one parent or is the root: as many choices as there are sentences.
        parents = torch.cat([outputs["edge_marginals"], outputs["root_marginals"][:, :, None]], 2)
        real = torch.arange(parents.shape[-1], device=parents.device) < sentences[:, None]
        measures["tree_entropy"] = relative_entropy(parents.mT, sentences, real)
    if attentions := outputs.get("graph_attentions"):
        steps = labels != IGNORED_LABEL
        by_layer = torch.stack([relative_entropy(layer, sentences, steps) for layer in attentions])
        measures["graph_attention_entropy"] = by_layer.mean()
    return measures


def relative_entropy(chances: Tensor, choices: Tensor, real: Tensor) -> Tensor:
    """Return the mean entropy of distributions, over that of a uniform one.

    Args:
        chances: `[batch, groups, rows, choices]`, a distribution in each row.
        choices: `[batch]`, how many are real. A document with one has nothing to select.
        real: `[batch, rows]`, the rows to count.
    """
    entropy = torch.special.entr(chances.float()).sum(-1).mean(1)
    counted = real & (choices > 1)[:, None]
    relative = entropy / choices.clamp(min=2).log()[:, None]
    return (relative * counted).sum() / counted.sum()
