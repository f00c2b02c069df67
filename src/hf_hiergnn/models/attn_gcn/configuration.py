"""The configuration of AttnGCN."""

from typing import Any

from transformers import AutoConfig, BertConfig, PreTrainedConfig
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
)

from hf_hiergnn.checkpoints.base.pretrained import CheckpointConfig
from hf_hiergnn.models.attn_gcn.forms import FORM_PARTS
from hf_hiergnn.models.validation import (
    refuse_unknown_graph_fields,
    require,
    require_choice,
    require_count,
)

# The encoders that transformers knows as such.
BACKBONE_TYPES = tuple(
    name
    for name in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if name not in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
)


class AttnGCNConfig(CheckpointConfig):
    """The defaults are the paper's system.

    Args:
        backbone_config: That of an encoder, such as BERT or ModernBERT.
        window_size: The most tokens that the backbone reads at once.
        sentence_context: False has the backbone read each sentence alone, as a sentence encoder
            was trained to. No attention then runs between sentences, so it needs `graph_layout`.
        sentence_pooling: A sentence's vector is its `"cls"` state, or the `"mean"` of its states.
        interval_segments: Alternate the segment id from sentence to sentence.
        graph_layer: The layer whose attention makes the graphs, counted from 0.
        graph_pooling: Attention between `"cls"` tokens, or summed over each `"sentence"`.
        graph_edges: False leaves each sentence alone in the GCN: the control with no graph.
        graph_threshold: An edge needs this many times an even share of attention.
        graph_neighbours: Edges from each sentence to the most similar ones in other windows.
        graph_layout: With `word_dim`, add edges for neighbours, paragraphs, sections and shared
            terms, and show each node its place and its heading. Not in the paper.
        graph_restatements: With `graph_layout`, add edges between distant sentences that say the
            same. All that a node knows of recurrence then counts as coming from the graph, so
            `graph_edges=False` hides it too. Not in the paper.
        gcn_dim: The width of the first GCN layer. The second has half of it.
        readout_dim: The width of the readout. The classifier has half of it.
        head_dropout: Dropout on the sentence vectors.
        word_dim: Above 0, the head also reads how words recur and where sentences stand, and
            predicts which words a summary would use. Not in the paper.
        word_rates: With `word_dim`, predict how often a summary has each word, and not whether.
        word_openings: With `word_dim`, also show each node its sentence's first words.
        form_layer: With `word_dim`, a number above 0 has the head also read that layer of the
            backbone, counted from 1. A sentence encoder's last layer knows a sentence's subject,
            and its middle ones know how the sentence is built. Not in the paper.
        fault_classifier: With `form_layer`, the head has a fitted classifier that tells junk and
            dangling sentences from those that stand alone. Training leaves it as it is.
        query_similarity: Above 0 says that the backbone was trained to compare sentences, so that
            its vectors can find repeats and serve questions.
        position_dropout: With `word_dim`, the share of training documents shown no positions.
        position_limit: With `word_dim`, documents of more tokens are shown no positions.
    """

    model_type = "attn-gcn"
    auto_classes = {
        "AutoConfig": "AttnGCNConfig",
        "AutoModel": "AttnGCNForExtractiveSummarization",
        "AutoProcessor": "AttnGCNProcessor",
    }
    sub_configs = {"backbone_config": AutoConfig}
    keys_to_ignore_at_inference = ["word_logits", "fault_logits"]

    backbone_config: Any = None
    window_size: int = 512
    sentence_context: bool = True
    sentence_pooling: str = "cls"
    interval_segments: bool = True
    graph_layer: int = 0
    graph_pooling: str = "cls"
    graph_edges: bool = True
    graph_threshold: float = 1.0
    graph_neighbours: int = 2
    graph_layout: bool = False
    graph_restatements: bool = False
    gcn_dim: int = 64
    readout_dim: int = 256
    head_dropout: float = 0.1
    word_dim: int = 0
    word_rates: bool = False
    word_openings: bool = False
    form_layer: int = 0
    fault_classifier: bool = False
    query_similarity: float = 0.0
    position_dropout: float = 0.25
    position_limit: int = 2500

    def __post_init__(self, **kwargs: Any) -> None:
        if self.backbone_config is None:
            self.backbone_config = BertConfig()
        elif not isinstance(self.backbone_config, PreTrainedConfig):
            self.backbone_config = AutoConfig.for_model(**self.backbone_config)
        super().__post_init__(**kwargs)
        self.check_graph()

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read a plain encoder's configuration as the backbone of ours."""
        values, unused = super().get_config_dict(*args, **kwargs)
        if "backbone_config" not in values:
            values = {"model_type": cls.model_type, "backbone_config": values}
        return values, unused

    @property
    def vocab_size(self) -> int:
        """The backbone's, which PEFT and `resize_token_embeddings` look for here."""
        return self.backbone_config.vocab_size

    @vocab_size.setter
    def vocab_size(self, size: int) -> None:
        self.backbone_config.vocab_size = size

    @property
    def window(self) -> int:
        """The most tokens that the backbone reads at once."""
        backbone = self.backbone_config
        positions = getattr(backbone, "max_position_embeddings", self.window_size + 2)
        # RoBERTa's positions start at 2, as do those of many later encoders.
        positions -= 0 if backbone.model_type in ("bert", "distilbert") else 2
        return min(self.window_size, positions)

    @property
    def form_width(self) -> int:
        """The width of a sentence's form, which follows its meaning in `sentence_vectors`."""
        return FORM_PARTS * self.backbone_config.hidden_size if self.form_layer else 0

    @property
    def vector_width(self) -> int:
        """The width of `sentence_vectors`."""
        return self.backbone_config.hidden_size + self.form_width

    def check_graph(self) -> None:
        """Validate the graph's fields.

        Models call this too, since `from_pretrained` sets overrides after construction.
        """
        refuse_unknown_graph_fields(self)
        backbone = self.backbone_config
        decodes = backbone.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        decodes |= getattr(backbone, "is_encoder_decoder", False)
        is_encoder = backbone.model_type in BACKBONE_TYPES or not decodes
        require(backbone, "model_type", is_encoder, "that of an encoder, such as bert")
        require_choice(self, "sentence_pooling", "cls", "mean")
        require_choice(self, "graph_pooling", "cls", "sentence")
        require_choice(self, "graph_edges", True, False)
        for name in ("graph_layer", "graph_neighbours", "word_dim", "form_layer", "position_limit"):
            require_count(self, name, 0)
        for name in ("window_size", "gcn_dim", "readout_dim"):
            require_count(self, name, 2)
        for name in ("graph_layout", "word_rates", "word_openings", "form_layer"):
            require(
                self, name, self.word_dim > 0 or not getattr(self, name), "False with no word_dim"
            )
        for name, plain in (("graph_restatements", False), ("sentence_context", True)):
            fits = self.graph_layout or getattr(self, name) == plain
            require(self, name, fits, f"{plain} with no graph_layout")
        layers = self.backbone_config.num_hidden_layers
        require(self, "graph_layer", self.graph_layer < layers, f"below {layers}")
        require(self, "form_layer", self.form_layer <= layers, f"at most {layers}")
        fits = self.form_layer > 0 or not self.fault_classifier
        require(self, "fault_classifier", fits, "False with no form_layer")
        require(self, "graph_threshold", self.graph_threshold >= 0, "at least 0")
