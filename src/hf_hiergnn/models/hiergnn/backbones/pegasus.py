"""HierGNN on Pegasus."""

from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel
from transformers.models.pegasus import configuration_pegasus
from transformers.models.pegasus import modeling_pegasus as stock

from hf_hiergnn.models.hiergnn.backbones.layers import RECORDED, BartLikeDecoder, BartLikeLayer
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.encoder import GraphEncoder
from hf_hiergnn.models.hiergnn.modeling import GraphSeq2SeqLM, GraphSeq2SeqModel


class HierGNNPegasusConfig(configuration_pegasus.PegasusConfig, HierGNNSeq2SeqConfig):
    """Pegasus's configuration and the graph's.

    Args:
        kwargs: The fields of `PegasusConfig`, and the `graph_*` fields of `HierGNNSeq2SeqConfig`.
    """

    model_type = "hiergnn-pegasus"
    backbone_types = ("pegasus",)
    auto_classes = {
        "AutoConfig": "HierGNNPegasusConfig",
        "AutoModelForSeq2SeqLM": "HierGNNPegasusForConditionalGeneration",
    }


class HierGNNPegasusEncoder(GraphEncoder, stock.PegasusEncoder):
    """Pegasus's encoder, followed by the sentence graph."""


class HierGNNPegasusDecoderLayer(BartLikeLayer, stock.PegasusDecoderLayer):
    """Pegasus's decoder layer, with attention to the sentence graph."""

    NORMS_FIRST = True


class HierGNNPegasusDecoder(BartLikeDecoder, stock.PegasusDecoder):
    """Pegasus's decoder, made of those layers."""

    layer_class = HierGNNPegasusDecoderLayer
    _can_record_outputs = stock.PegasusDecoder._can_record_outputs | RECORDED


class HierGNNPegasusModel(GraphSeq2SeqModel, stock.PegasusModel):
    """HierGNN-Pegasus without its language-model head.

    Args:
        config: A `HierGNNPegasusConfig`.
    """

    config: HierGNNPegasusConfig
    _no_split_modules = ["PegasusEncoderLayer", "HierGNNPegasusDecoderLayer", "HierGNN"]
    _keys_to_ignore_on_load_unexpected = ["final_logits_bias", "lm_head"]

    def __init__(self, config: HierGNNPegasusConfig) -> None:
        # The stock constructor would build a stock encoder and decoder first.
        PreTrainedModel.__init__(self, config)
        self.shared = nn.Embedding(config.vocab_size, config.d_model, config.pad_token_id)
        self.encoder = HierGNNPegasusEncoder(config)
        self.decoder = HierGNNPegasusDecoder(config)
        self.post_init()


class HierGNNPegasusForConditionalGeneration(GraphSeq2SeqLM, stock.PegasusForConditionalGeneration):
    """Pegasus with a latent tree over the source's sentences.

    `from_pretrained` also takes any plain Pegasus checkpoint, and then gives that checkpoint's
    logits until the graph is trained.

    Args:
        config: A `HierGNNPegasusConfig`.
    """

    config: HierGNNPegasusConfig
    _no_split_modules = HierGNNPegasusModel._no_split_modules
    # The released checkpoints leave out the positions, which are fixed.
    _keys_to_ignore_on_load_missing = ["final_logits_bias", "sentences.flags", "embed_positions"]

    def __init__(self, config: HierGNNPegasusConfig) -> None:
        config.check_graph()
        PreTrainedModel.__init__(self, config)
        self.model = HierGNNPegasusModel(config)
        self.final_logits_bias = nn.Buffer(torch.zeros(1, config.vocab_size))
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.post_init()

    def finish_start(self, name: Any, options: dict[str, Any]) -> None:
        super().finish_start(name, options)
        # Loading unfreezes them. On transformers 5.17, DDP would then wait for their gradients.
        for positions in self.get_position_embeddings():
            positions.requires_grad_(False)
