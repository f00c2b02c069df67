"""HierGNN on T5, FLAN-T5 and mT5."""

import copy
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from transformers import MT5Config, PreTrainedModel, T5Config
from transformers import initialization as init
from transformers.models.t5 import modeling_t5 as stock

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel
from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.models.hiergnn.attention import SourceAttention
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.decoder import GraphDecoder, GraphDecoderLayer, graph_selection
from hf_hiergnn.models.hiergnn.encoder import GraphEncoder
from hf_hiergnn.models.hiergnn.modeling import GraphSeq2SeqLM
from hf_hiergnn.models.hiergnn.selection import select_in_stream


class HierGNNT5Config(T5Config, HierGNNSeq2SeqConfig):
    """T5's configuration and the graph's.

    Args:
        kwargs: The fields of `T5Config`, and the `graph_*` fields of `HierGNNSeq2SeqConfig`.
    """

    model_type = "hiergnn-t5"
    backbone_types = ("t5", "mt5")
    auto_classes = {
        "AutoConfig": "HierGNNT5Config",
        "AutoModelForSeq2SeqLM": "HierGNNT5ForConditionalGeneration",
    }

    @classmethod
    def from_backbone(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Read mT5 as a T5 with other defaults, which never scales the decoder's output."""
        if values.get("model_type") != "mt5":
            return values
        return MT5Config.from_dict(values).to_dict() | {"scale_decoder_outputs": False}

    @property
    def backbone_width(self) -> int:
        """That of the attention, where it is narrower, so that the graph's can start from it."""
        return min(self.d_model, self.num_heads * self.d_kv)

    @property
    def token_heads(self) -> tuple[int, int]:
        return self.num_heads, self.d_kv

    @property
    def attention_dropout(self) -> float:
        return self.dropout_rate

    @property
    def encoder_windows(self) -> tuple[int, int]:
        """T5 has no limit, but its memory grows with the square of the length."""
        return 4096, 512


class _SmallLinears(CheckpointModel):
    """Starts the graph's plain linear layers small. T5 would give them a deviation of 1."""

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Linear) and not hasattr(module, "initial_values"):
            init.normal_(module.weight, std=0.02)  # T5's own are set again by their parents.


class T5SourceAttention(SourceAttention, stock.T5Attention):
    """`SourceAttention` with the weights and the signature of T5's cross-attention."""

    q_proj = property(lambda self: self.q)
    k_proj = property(lambda self: self.k)
    v_proj = property(lambda self: self.v)
    out_proj = property(lambda self: self.o)

    def __init__(self, config: HierGNNT5Config, layer_idx: int) -> None:
        stock.T5Attention.__init__(self, config, layer_idx=layer_idx)
        self.slot, self.num_heads, self.scaling = (layer_idx, "tokens"), config.num_heads, 1.0

    def forward(  # type: ignore[override]
        self, states: Tensor, mask: Tensor | None, key_value_states: Tensor, **kwargs: Any
    ) -> tuple[Tensor, None, Tensor | None]:
        output, weights = super().forward(states, key_value_states, mask, **kwargs)
        return output, None, weights


class HierGNNT5CrossAttention(stock.T5LayerCrossAttention):
    """Attends to the sentences, and then to the tokens."""

    encoder_attn = property(lambda self: self.EncDecAttention)

    def __init__(self, config: HierGNNT5Config, layer_idx: int) -> None:
        super().__init__(config, layer_idx)
        self.EncDecAttention = T5SourceAttention(config, layer_idx)
        self.graph = graph_selection(config, layer_idx)

    def forward(
        self,
        states: Tensor,
        *,
        of_graph: tuple[Tensor | None, ...],
        token_bias: Tensor | None,
        with_graph: bool = True,
        record_graph_attention: Callable[[Tensor], None] | None = None,
        **kwargs: Any,
    ) -> Any:
        cache = {CACHE: pop_cache(kwargs)}
        if self.graph is not None and with_graph:
            nodes, node_bias, salience = of_graph
            source = nodes, node_bias, token_bias, salience, record_graph_attention
            added, token_bias = select_in_stream(
                self.graph, self.layer_norm, states, *source, **cache
            )
            states = states + self.dropout(added)
        return super().forward(states, **kwargs | cache | {"attention_mask": token_bias})


class HierGNNT5Block(GraphDecoderLayer, stock.T5Block):
    """T5's decoder block, with attention to the sentence graph."""

    layer: Any

    def __init__(self, config: HierGNNT5Config, layer_idx: int) -> None:
        super().__init__(config, layer_idx == 0, layer_idx)
        self.layer[1] = HierGNNT5CrossAttention(config, layer_idx)

    @property
    def attending(self) -> Any:
        return self.layer[1]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return stock.T5Block.forward(self, *args[:-3], of_graph=args[-3:], **kwargs)


class HierGNNT5Encoder(GraphEncoder, _SmallLinears, stock.T5Stack):
    """T5's encoder, followed by the sentence graph."""


class HierGNNT5Decoder(GraphDecoder, _SmallLinears, stock.T5Stack):
    """T5's decoder, made of `HierGNNT5Block`s."""

    layers = property(lambda self: self.block)

    def __init__(self, config: HierGNNT5Config) -> None:
        super().__init__(config)
        self.block = nn.ModuleList(
            HierGNNT5Block(config, index) for index in range(config.num_layers)
        )
        self.post_init()


class HierGNNT5ForConditionalGeneration(GraphSeq2SeqLM, stock.T5ForConditionalGeneration):
    """T5 with a latent tree over the source's sentences.

    `from_pretrained` also takes any plain T5, FLAN-T5 or mT5 checkpoint, and then gives that
    checkpoint's logits until the graph is trained.

    Args:
        config: A `HierGNNT5Config`.
    """

    config: HierGNNT5Config
    _no_split_modules = ["T5Block", "HierGNNT5Block", "HierGNN"]

    def __init__(self, config: HierGNNT5Config) -> None:
        config.check_graph()
        PreTrainedModel.__init__(self, config)
        self.model_dim = config.d_model
        self.shared = nn.Embedding(config.vocab_size, config.d_model)
        for_encoder, for_decoder = copy.deepcopy(config), copy.deepcopy(config)
        for_encoder.update({"is_decoder": False, "use_cache": False})
        for_decoder.update({"is_decoder": True, "num_layers": config.num_decoder_layers})
        self.encoder = HierGNNT5Encoder(for_encoder)
        self.decoder = HierGNNT5Decoder(for_decoder)
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.post_init()

    def logits_of(self, states: Tensor) -> Tensor:
        scale = self.model_dim**-0.5 if self.config.scale_decoder_outputs else 1.0
        return self.lm_head(states * scale)
