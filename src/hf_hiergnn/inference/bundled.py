"""Models whose own weights ship in the wheel, over a pinned public backbone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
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

from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration
from hf_hiergnn.models.sentence_aware import load_tokenizer

DEFAULT_MODEL = "hiergnn-bart-cnn"
BACKBONES = {
    DEFAULT_MODEL: ("facebook/bart-large-cnn", "37f520fa929c961707657b28798b30c003dd100b"),
    "attngcn-news": (
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ),
}
WEIGHTS_NAME = "weights.safetensors"


def bundle_folder(name: str) -> Path:
    return Path(__file__).parent / "bundles" / name


def bundle_name(model: str) -> str | None:
    """`pipeline()` knows the default model only by its folder."""
    return next((name for name in BACKBONES if model in (name, str(bundle_folder(name)))), None)


def load_bundled(name: str, **kwargs: Any) -> tuple[PreTrainedModel, Any]:
    """`(model, tokenizer or processor)` for `"hiergnn-bart-cnn"` or `"attngcn-news"`.

    The backbone is downloaded once. Naming the backbone itself gives it without our weights.
    Other arguments go to `from_pretrained`.
    """
    for backbone, revision in BACKBONES.values():
        if name == backbone:
            plain = BartForConditionalGeneration if "bart" in name else AutoModel
            kwargs["revision"] = revision
            return plain.from_pretrained(name, **kwargs), load_tokenizer(name, **kwargs)
    if name not in BACKBONES:
        raise ValueError(
            f"No bundled model is named {name!r}. There are {' and '.join(BACKBONES)}."
        )

    backbone, kwargs["revision"] = BACKBONES[name]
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
