"""A bundled model with what reads text for it."""

from typing import Any

from transformers import AutoModel, BartForConditionalGeneration, PreTrainedModel

from hf_hiergnn.catalog import BUNDLES, BundledName, pinned_revision
from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.storage.tokenizers import load_tokenizer


def load_bundled(name: str, **kwargs: Any) -> tuple[PreTrainedModel, Preprocessor]:
    """`(model, tokenizer or processor)` for a bundled name, such as `"hiergnn-bart-cnn"`.

    The backbone is downloaded once. Naming the backbone itself gives it without our weights.
    Other arguments go to `from_pretrained`.
    """
    if revision := pinned_revision(name):
        plain = BartForConditionalGeneration if "bart" in name else AutoModel
        kwargs["revision"] = revision
        return plain.from_pretrained(name, **kwargs), load_tokenizer(name, **kwargs)
    if name not in BUNDLES:
        raise ValueError(f"No bundled model is named {name!r}. There are {', '.join(BUNDLES)}.")
    loaded = load(BundledName(name), **kwargs)
    return loaded.model, loaded.preprocessor()
