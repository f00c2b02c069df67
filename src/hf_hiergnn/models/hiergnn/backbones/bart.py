"""HierGNN on BART."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.models.bart import configuration_bart
from transformers.models.bart import modeling_bart as stock

from hf_hiergnn.models.hiergnn.backbones.layers import RECORDED, BartLikeDecoder, BartLikeLayer
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.encoder import GraphEncoder
from hf_hiergnn.models.hiergnn.modeling import GraphSeq2SeqLM, GraphSeq2SeqModel


class HierGNNBartConfig(configuration_bart.BartConfig, HierGNNSeq2SeqConfig):
    """BART's configuration and the graph's.

    Args:
        kwargs: The fields of `BartConfig`, and the `graph_*` fields of `HierGNNSeq2SeqConfig`.
    """

    model_type = "hiergnn-bart"
    backbone_types = ("bart",)
    auto_classes = {
        "AutoConfig": "HierGNNBartConfig",
        "AutoModel": "HierGNNBartModel",
        "AutoModelForSeq2SeqLM": "HierGNNBartForConditionalGeneration",
    }

    @property
    def window_opening(self) -> list[int]:
        return [self.bos_token_id]


class HierGNNBartEncoder(GraphEncoder, stock.BartEncoder):
    """BART's encoder, followed by the sentence graph."""


class HierGNNBartDecoderLayer(BartLikeLayer, stock.BartDecoderLayer):
    """BART's decoder layer, with attention to the sentence graph."""

    NORMS_FIRST = False


class HierGNNBartDecoder(BartLikeDecoder, stock.BartDecoder):
    """BART's decoder, made of those layers."""

    layer_class = HierGNNBartDecoderLayer
    _can_record_outputs = stock.BartDecoder._can_record_outputs | RECORDED


class HierGNNBartModel(GraphSeq2SeqModel, stock.BartModel):
    """HierGNN-BART without its language-model head.

    Args:
        config: A `HierGNNBartConfig`.
    """

    config: HierGNNBartConfig
    _no_split_modules = ["BartEncoderLayer", "HierGNNBartDecoderLayer", "HierGNN"]
    _keys_to_ignore_on_load_unexpected = ["final_logits_bias", "lm_head"]

    def __init__(self, config: HierGNNBartConfig) -> None:
        # The stock constructor would build a stock encoder and decoder first.
        PreTrainedModel.__init__(self, config)
        scale = config.d_model**0.5 if config.scale_embedding else 1.0
        self.shared = stock.BartScaledWordEmbedding(
            config.vocab_size, config.d_model, config.pad_token_id, scale
        )
        self.encoder = HierGNNBartEncoder(config)
        self.decoder = HierGNNBartDecoder(config)
        self.post_init()

    def default_decoder_inputs(self, input_ids: Tensor) -> Tensor:
        pad, start = self.config.pad_token_id, self.config.decoder_start_token_id
        return stock.shift_tokens_right(input_ids, pad, start)


class HierGNNBartForConditionalGeneration(GraphSeq2SeqLM, stock.BartForConditionalGeneration):
    """BART with a latent tree over the source's sentences.

    `from_pretrained` also takes any plain BART checkpoint, and then gives that checkpoint's
    logits until the graph is trained.

    Args:
        config: A `HierGNNBartConfig`.
    """

    config: HierGNNBartConfig
    _no_split_modules = HierGNNBartModel._no_split_modules
    default_decoder_inputs = HierGNNBartModel.default_decoder_inputs

    def __init__(self, config: HierGNNBartConfig) -> None:
        config.check_graph()
        PreTrainedModel.__init__(self, config)
        self.model = HierGNNBartModel(config)
        self.final_logits_bias = nn.Buffer(torch.zeros(1, config.vocab_size))
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.post_init()
