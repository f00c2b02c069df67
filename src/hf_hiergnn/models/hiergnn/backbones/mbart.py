"""HierGNN on mBART."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.models.mbart import configuration_mbart
from transformers.models.mbart import modeling_mbart as stock

from hf_hiergnn.models.hiergnn.backbones.layers import RECORDED, BartLikeDecoder, BartLikeLayer
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.encoder import GraphEncoder
from hf_hiergnn.models.hiergnn.modeling import GraphSeq2SeqLM, GraphSeq2SeqModel


class HierGNNMBartConfig(configuration_mbart.MBartConfig, HierGNNSeq2SeqConfig):
    """mBART's configuration and the graph's.

    Args:
        kwargs: The fields of `MBartConfig`, and the `graph_*` fields of `HierGNNSeq2SeqConfig`.
    """

    model_type = "hiergnn-mbart"
    backbone_types = ("mbart",)
    auto_classes = {
        "AutoConfig": "HierGNNMBartConfig",
        "AutoModelForSeq2SeqLM": "HierGNNMBartForConditionalGeneration",
    }


class HierGNNMBartEncoder(GraphEncoder, stock.MBartEncoder):
    """mBART's encoder, followed by the sentence graph."""


class HierGNNMBartDecoderLayer(BartLikeLayer, stock.MBartDecoderLayer):
    """mBART's decoder layer, with attention to the sentence graph."""

    NORMS_FIRST = True


class HierGNNMBartDecoder(BartLikeDecoder, stock.MBartDecoder):
    """mBART's decoder, made of those layers."""

    layer_class = HierGNNMBartDecoderLayer
    _can_record_outputs = stock.MBartDecoder._can_record_outputs | RECORDED


class HierGNNMBartModel(GraphSeq2SeqModel, stock.MBartModel):
    """HierGNN-mBART without its language-model head.

    Args:
        config: A `HierGNNMBartConfig`.
    """

    config: HierGNNMBartConfig
    _no_split_modules = ["MBartEncoderLayer", "HierGNNMBartDecoderLayer", "HierGNN"]
    _keys_to_ignore_on_load_unexpected = ["final_logits_bias", "lm_head"]

    def __init__(self, config: HierGNNMBartConfig) -> None:
        # The stock constructor would build a stock encoder and decoder first.
        PreTrainedModel.__init__(self, config)
        scale = config.d_model**0.5 if config.scale_embedding else 1.0
        self.shared = stock.MBartScaledWordEmbedding(
            config.vocab_size, config.d_model, config.pad_token_id, scale
        )
        self.encoder = HierGNNMBartEncoder(config)
        self.decoder = HierGNNMBartDecoder(config)
        self.post_init()

    def default_decoder_inputs(self, input_ids: Tensor) -> Tensor:
        return stock.shift_tokens_right(input_ids, self.config.pad_token_id)


class HierGNNMBartForConditionalGeneration(GraphSeq2SeqLM, stock.MBartForConditionalGeneration):
    """mBART with a latent tree over the source's sentences.

    `from_pretrained` also takes any plain mBART checkpoint, and then gives that checkpoint's
    logits until the graph is trained.

    Args:
        config: A `HierGNNMBartConfig`.
    """

    config: HierGNNMBartConfig
    _no_split_modules = HierGNNMBartModel._no_split_modules
    default_decoder_inputs = HierGNNMBartModel.default_decoder_inputs

    def __init__(self, config: HierGNNMBartConfig) -> None:
        config.check_graph()
        PreTrainedModel.__init__(self, config)
        self.model = HierGNNMBartModel(config)
        self.final_logits_bias = nn.Buffer(torch.zeros(1, config.vocab_size))
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.post_init()
