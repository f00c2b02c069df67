"""How sparse and how diverse a model's trees are (HierGNN, section 6 and Figure 3)."""

from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_hiergnn.errors import import_extra
from hf_hiergnn.models.vocabulary import Preprocessor, cut, vocabulary_of

_PARTS = ("edges", "roots")


def _jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """In bits, so from 0 to 1."""
    first, second = (each / each.sum().clamp(min=1e-12) for each in (first, second))
    entropy = [torch.special.entr(each).sum() for each in ((first + second) / 2, first, second)]
    return (entropy[0] - (entropy[1] + entropy[2]) / 2) / torch.tensor(2.0).log()


@torch.no_grad()
def graph_statistics(
    model: PreTrainedModel, preprocessor: Preprocessor, texts: Iterable[str]
) -> dict[str, Any]:
    """Means over the texts, each cut to the model's limit, for edges and for roots.

    `sparsity` is each layer's percentage of scores cut to zero, `within_layer` the range of each
    layer's marginals, and `between_layers` the mean Jensen-Shannon divergence of two layers'.
    """
    if not getattr(model.config, "has_tree", False):
        raise ValueError("Graph statistics need a HierGNN model with a tree.")
    vocabulary = vocabulary_of(preprocessor)
    limit = model.config.max_source_length or model.config.max_position_embeddings
    sparsity, ranges, divergences = [], [], []
    for text in texts:
        input_ids = torch.tensor([cut(vocabulary.encode(text).ids, limit)], device=model.device)
        trees = model.get_encoder()(input_ids).trees
        layers = [(tree.edge_marginals().cpu(), tree.root_marginals().cpu()) for tree in trees]
        sparsity.append(100 * torch.stack([tree.sparsity.cpu() for tree in trees]))
        ranges.append(
            torch.tensor([[part.max() - part.min() for part in layer] for layer in layers])
        )
        pairs = [list(map(_jensen_shannon, *pair)) for pair in combinations(layers, 2)]
        divergences.append(torch.tensor(pairs or [[0.0, 0.0]]).mean(0))
    measures = {"sparsity": sparsity, "within_layer": ranges, "between_layers": divergences}
    return {
        name: {
            part: torch.stack(values).mean(0)[..., index].tolist()
            for index, part in enumerate(_PARTS)
        }
        for name, values in measures.items()
    }


def plot_graph_statistics(statistics: dict[str, Any], path: str | Path) -> None:
    """Bars of what `graph_statistics` returned."""
    figure = import_extra("matplotlib.figure", "plots").Figure(
        figsize=(11, 3.2), layout="constrained"
    )
    titles = {
        "sparsity": "Scores cut to zero (%)",
        "within_layer": "Range of the marginals",
        "between_layers": "Jensen-Shannon divergence (bits)",
    }
    for axes, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        for shift, part in zip((-0.2, 0.2), _PARTS, strict=True):
            values = torch.tensor(statistics[name][part]).flatten().tolist()
            axes.bar([place + shift for place in range(len(values))], values, 0.4, label=part)
        layers = [f"layer {number + 1}" for number in range(len(values))]
        axes.set_xticks(
            range(len(values)), ["between layers"] if name == "between_layers" else layers
        )
        axes.set_title(title)
    axes.legend()
    figure.savefig(path, dpi=150)
