"""The configuration that every backbone shares."""

import math
from typing import Any, ClassVar

from hf_hiergnn.models.graph_config import HierGNNConfig
from hf_hiergnn.models.validation import require, require_choice


class HierGNNSeq2SeqConfig(HierGNNConfig):
    """The graph's fields on a pretrained backbone. The defaults are the paper's.

    Args:
        graph_layers: Reasoning layers. 0 is the plain backbone.
        graph_reasoning: `"independent"` learns a tree a layer, `"shared"` one for all.
        graph_structure: `"tree"`; `"attention"`, the same parameters with no tree; or
            `"transformer"`, the paper's SentTrans baseline.
        graph_sparse: Score edges and roots with a ReLU, or else with exp(tanh).
        graph_fusion: Combine every layer's output, or else take the last.
        graph_attention: Attend to the nodes in each decoder layer, or else add each node to its
            tokens' states.
        graph_dim: The width of the graph and its attention. Defaults to `d_model`.
        graph_dropout: Dropout after each reasoning layer.
        graph_layout: Let the scorer see distance, paragraphs and headings. Not in the paper.
        graph_centering: Scale the sentence vectors, and score the tree on their differences from
            the document's mean. Not in the paper.
        graph_root_prior: Let root probabilities bias the attention to sentences. Not in the paper.
        graph_readout: `"linear"` projects that attention's context, and `"mlp"` first joins it
            with the decoder's state, through a GELU. The second is not in the paper.
        graph_steering: Let root probabilities bias token attention. Not in the paper.
        max_source_length: How many tokens the decoder was trained to read, where that is more
            than `max_position_embeddings`. The pipeline then gives it that many.
    """

    backbone_types: ClassVar[tuple[str, ...]] = ()  # of the plain checkpoints that it reads

    graph_steering: bool = False
    graph_readout: str = "linear"

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read a plain backbone's configuration as a starting point for ours."""
        values, unused = super().get_config_dict(*args, **kwargs)
        backbone = cls.backbone_types[0]
        found = values.get("model_type", backbone)
        if found in cls.backbone_types:
            values = cls.from_backbone(values) | {"model_type": cls.model_type}
            return values | {"architectures": None}, unused
        ours = (cls.model_type, f"hiergnn-{backbone}")
        if "graph_steering" not in values or (found.startswith("hiergnn-") and found not in ours):
            raise ValueError(f"Expected a {backbone.upper()} checkpoint, not one of type {found}.")
        return values, unused

    @classmethod
    def from_backbone(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Translate the fields of a plain checkpoint into this class's."""
        return values

    @property
    def backbone_width(self) -> int:
        return self.d_model

    @property
    def token_heads(self) -> tuple[int, int]:
        """The number of heads in the decoder's attention to tokens, and the width of each."""
        return self.decoder_attention_heads, self.d_model // self.decoder_attention_heads

    @property
    def graph_heads(self) -> int:
        """Heads as wide as the decoder's, or as near to that as `graph_dim` divides."""
        return self.graph_width // math.gcd(self.graph_width, self.token_heads[1])

    @property
    def encoder_windows(self) -> tuple[int, int]:
        """The most tokens that are encoded in one piece, and the windows' size past that."""
        return self.max_position_embeddings, self.max_position_embeddings

    @property
    def window_opening(self) -> list[int]:
        """The tokens that open an encoder's input, and so each window."""
        return []

    def check_graph(self) -> None:
        super().check_graph()
        require_choice(self, "graph_readout", "linear", "mlp")
        require_choice(self, "graph_steering", True, False)
        steerable = self.has_tree and self.graph_attention
        require(
            self,
            "graph_steering",
            steerable or not self.graph_steering,
            "False where there are no root probabilities or no graph attention",
        )
