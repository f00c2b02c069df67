"""Loading a bundled model over its backbone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import (
    AutoConfig,
    AutoModel,
    BartForConditionalGeneration,
    PreTrainedModel,
    logging,
)

from hf_hiergnn.catalog import BUNDLES, WEIGHTS_NAME, bundle_folder
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration
from hf_hiergnn.models.sentence_aware import load_tokenizer
from hf_hiergnn.sentences.vocabulary import Preprocessor


def load_bundled(name: str, **kwargs: Any) -> tuple[PreTrainedModel, Preprocessor]:
    """`(model, tokenizer or processor)` for `"hiergnn-bart-cnn"` or `"attngcn-news"`.

    The backbone is downloaded once. Naming the backbone itself gives it without our weights.
    Other arguments go to `from_pretrained`.
    """
    for backbone, revision, _ in BUNDLES.values():
        if name == backbone:
            plain = BartForConditionalGeneration if "bart" in name else AutoModel
            kwargs["revision"] = revision
            return plain.from_pretrained(name, **kwargs), load_tokenizer(name, **kwargs)
    if name not in BUNDLES:
        raise ValueError(f"No bundled model is named {name!r}. There are {' and '.join(BUNDLES)}.")

    backbone, kwargs["revision"], _ = BUNDLES[name]
    tokenizer = load_tokenizer(backbone, **kwargs)
    config = AutoConfig.from_pretrained(bundle_folder(name))
    generative = config.is_encoder_decoder
    family = (
        HierGNNBartForConditionalGeneration if generative else AttnGCNForExtractiveSummarization
    )
    with _without_report_of_missing_weights():
        model = family.from_pretrained(backbone, config=config, **kwargs)
    weights = load_file(bundle_folder(name) / WEIGHTS_NAME)
    if weights.keys() != own_weights(model).keys():
        raise ValueError(f"The weights of {name} do not fit its model. Install hf_hiergnn again.")
    model.load_state_dict(weights, strict=False)
    return model, tokenizer if generative else AttnGCNProcessor(tokenizer)


@contextmanager
def _without_report_of_missing_weights() -> Iterator[None]:
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)


def own_weights(model: PreTrainedModel) -> dict[str, torch.Tensor]:
    state = model.state_dict()
    return {name: state[name] for name in state if not model.is_backbone_weight(name)}
