"""How sparse and how diverse a model's trees are (HierGNN, section 6 and Figure 3)."""

from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import Final

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_hiergnn.errors import import_extra
from hf_hiergnn.models.vocabulary import Preprocessor, cut, vocabulary_of
from hf_hiergnn.results import EdgesAndRoots, GraphStatistics

_PARTS: Final = ("edges", "roots")


def _jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """Compute the Jensen-Shannon divergence in bits, from 0 to 1."""
    first, second = (each / each.sum().clamp(min=1e-12) for each in (first, second))
    entropy = [torch.special.entr(each).sum() for each in ((first + second) / 2, first, second)]
    return (entropy[0] - (entropy[1] + entropy[2]) / 2) / torch.tensor(2.0).log()


@torch.no_grad()
def graph_statistics(
    model: PreTrainedModel, preprocessor: Preprocessor, texts: Iterable[str]
) -> GraphStatistics:
    """Measure a model's edges and roots, averaged over texts that are cut to its limit.

    Args:
        model: A HierGNN model with a tree.
        preprocessor: Its tokenizer or processor.
        texts: The source texts.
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
    return GraphStatistics(
        sparsity=_mean(sparsity), within_layer=_mean(ranges), between_layers=_mean(divergences)
    )


def _mean(by_text: list[Tensor]) -> EdgesAndRoots:
    edges, roots = torch.stack(by_text).mean(0).unbind(-1)
    return EdgesAndRoots(edges=edges.tolist(), roots=roots.tolist())


def plot_graph_statistics(statistics: GraphStatistics, path: str | Path) -> None:
    """Draw graph statistics as bar charts.

    Args:
        statistics: What `graph_statistics` returned.
        path: The image file to write.
    """
    figure = import_extra("matplotlib.figure", "plots").Figure(
        figsize=(11, 3.2), layout="constrained"
    )
    panels = {
        "Scores cut to zero (%)": statistics["sparsity"],
        "Range of the marginals": statistics["within_layer"],
        "Jensen-Shannon divergence (bits)": statistics["between_layers"],
    }
    for axes, (title, measure) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for part in _PARTS:
            shift = -0.2 if part == "edges" else 0.2
            values = torch.tensor(measure[part]).flatten().tolist()
            axes.bar([place + shift for place in range(len(values))], values, 0.4, label=part)
        layers = [f"layer {number + 1}" for number in range(len(values))]
        axes.set_xticks(
            range(len(values)), layers if isinstance(measure["edges"], list) else ["between layers"]
        )
        axes.set_title(title)
    axes.legend()
    figure.savefig(path, dpi=150)
