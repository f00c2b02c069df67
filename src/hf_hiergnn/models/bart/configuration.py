"""The configuration of HierGNN-BART."""

import math
from typing import Any

from transformers import BartConfig

from hf_hiergnn.models.graph_config import HierGNNConfig
from hf_hiergnn.models.validation import require, require_choice


class HierGNNBartConfig(BartConfig, HierGNNConfig):
    """BART's configuration and the graph's. The defaults are the paper's.

    Args:
        graph_layers: Reasoning layers. 0 is plain BART.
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

    model_type = "hiergnn-bart"
    auto_classes = {
        "AutoConfig": "HierGNNBartConfig",
        "AutoModel": "HierGNNBartModel",
        "AutoModelForSeq2SeqLM": "HierGNNBartForConditionalGeneration",
    }

    graph_steering: bool = False
    graph_readout: str = "linear"

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read a plain BART's configuration as a starting point for ours."""
        values, unused = super().get_config_dict(*args, **kwargs)
        if values.get("model_type", "bart") == "bart":
            values = {**values, "model_type": cls.model_type, "architectures": None}
        elif "graph_steering" not in values:
            raise ValueError(f"Expected a BART checkpoint, not one of type {values['model_type']}.")
        return values, unused

    @property
    def backbone_width(self) -> int:
        return self.d_model

    @property
    def graph_heads(self) -> int:
        """Heads as wide as the decoder's, or as near to that as `graph_dim` divides."""
        head_width = self.d_model // self.decoder_attention_heads
        return self.graph_width // math.gcd(self.graph_width, head_width)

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
