"""What both HierGNN families return, and the losses and checks that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput

from hf_hiergnn.graph.blocks import Mask, Nodes
from hf_hiergnn.graph.tree import Tree
from hf_hiergnn.models.pooling import SentenceIds

IGNORED_LABEL = -100
_GRAPH_FIELDS = ("sentence_ids", "nodes", "sentence_mask", "trees")
_GRAPHS = WeakTensorKeyDictionary()


@dataclass
class GraphEncoderOutput(BaseModelOutput):
    """Token states with the graph over them. `generate` keeps one row a document."""

    sentence_ids: SentenceIds | None = None
    nodes: Nodes | None = None
    sentence_mask: Mask | None = None
    trees: tuple[Tree, ...] | None = None

    def remembered(self) -> "GraphEncoderOutput":
        """Note the graph under its token states, which is all that stock code hands a decoder."""
        if not torch.compiler.is_compiling():
            # The graph's gradients hold on to the states themselves, so a view is the weak key.
            self.last_hidden_state: Tensor = self.last_hidden_state.view_as(self.last_hidden_state)
            graph = {name: self.get(name) for name in _GRAPH_FIELDS}
            _GRAPHS[self.last_hidden_state] = graph
        return self

    @classmethod
    def of_states(cls, states: Tensor) -> "GraphEncoderOutput":
        """Return token states with the graph that was built on them, if that is known."""
        return cls(last_hidden_state=states, **_GRAPHS.get(states, {}))


@dataclass
class GraphSeq2SeqOutput(Seq2SeqLMOutput):
    """The stock fields and, with `output_graph=True`, those below."""

    edge_marginals: Float[Tensor, "batch layers parents children"] | None = None
    root_marginals: Float[Tensor, "batch layers sentences"] | None = None
    sentence_ids: SentenceIds | None = None
    graph_sparsity: Float[Tensor, "layers 2"] | None = None  # shares of zero edges and roots
    graph_attentions: tuple[Float[Tensor, "batch heads steps sentences"], ...] | None = None


def common_size(model: nn.Module, sentence_ids: Tensor | None, asked: int | None) -> int:
    """Return the number of sentences to pad the marginals to.

    `DataParallel` joins its shards' outputs, which share only their number of tokens.
    """
    if asked or sentence_ids is None:
        return asked or 0
    return sentence_ids.shape[1] * getattr(model, "_is_replica", False)


def graph_fields(
    encoded: GraphEncoderOutput, size: int = 0, attentions: Sequence[Tensor] = ()
) -> dict[str, Any]:
    """Return the graph's output fields, padded to `size` sentences."""
    if encoded.sentence_mask is None:
        return {}
    padding = (0, max(size - encoded.sentence_mask.shape[1], 0))
    fields: dict[str, Any] = {"sentence_ids": encoded.sentence_ids}
    if attentions:
        fields["graph_attentions"] = tuple(nn.functional.pad(part, padding) for part in attentions)
    if not encoded.trees:
        return fields
    edges = torch.stack([tree.edge_marginals() for tree in encoded.trees], 1)
    roots = torch.stack([tree.root_marginals() for tree in encoded.trees], 1)
    return fields | {
        "edge_marginals": nn.functional.pad(edges, padding * 2),
        "root_marginals": nn.functional.pad(roots, padding),
        "graph_sparsity": torch.stack([tree.sparsity for tree in encoded.trees]),
    }


def per_label(total: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
    """Divide a summed loss by the labels of the whole update, when the trainer has counted them."""
    count = (labels != IGNORED_LABEL).sum() if num_items_in_batch is None else num_items_in_batch
    return total / torch.as_tensor(count, device=total.device).clamp(min=1)


def summed_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Sum the cross-entropy over the labelled tokens."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.cross_entropy(
        logits.flatten(0, 1),
        labels.to(logits.device).flatten(),
        reduction="sum",
    )


def refuse_missing_decoder_inputs() -> NoReturn:
    """Raise the error for a `forward` that has neither labels nor decoder inputs."""
    raise ValueError(
        "Training needs labels or decoder_input_ids, and got neither. Label smoothing removes the "
        "labels, so give the collator the model: DataCollatorForSeq2Seq(tokenizer, model=model)."
    )


def expand_decoder_side(
    expand_size: int, input_ids: Tensor | None, model_kwargs: dict[str, Any]
) -> tuple[Tensor | None, dict[str, Any]]:
    """Repeat a document's decoder inputs for each beam, and leave its encoding single."""
    for name, value in model_kwargs.items():
        if name.startswith("decoder_") and isinstance(value, Tensor):
            model_kwargs[name] = value.repeat_interleave(expand_size, dim=0)
    if input_ids is not None:
        input_ids = input_ids.repeat_interleave(expand_size, dim=0)
    return input_ids, model_kwargs
