"""Finding the tokenizer that belongs to a model."""

from typing import Any

from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_hiergnn.catalog import BUNDLES, is_bundled
from hf_hiergnn.storage.adapters import find_adapter
from hf_hiergnn.storage.checkpoint import hub_options
from hf_hiergnn.storage.starts import pinned_options


def load_tokenizer(name: str, **options: Any) -> PreTrainedTokenizerBase:
    """A bundled model has its backbone's, and an adapter with none of its own has its base's."""
    if is_bundled(name):
        return load_tokenizer(
            BUNDLES[name].backbone,
            **options | pinned_options(BUNDLES[name], options.get("cache_dir")),
        )
    try:
        return _own_tokenizer(name, options)
    except (OSError, TypeError, ValueError):
        adapter = find_adapter(name, **hub_options(options))
        if adapter is None or adapter.base is None:
            raise
    return _own_tokenizer(adapter.base, adapter.base_options(options))


def _own_tokenizer(name: str, options: dict[str, Any]) -> PreTrainedTokenizerBase:
    trust = options.get("trust_remote_code")
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust, **hub_options(options))
    # Given no vocabulary file, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError(f"{name} holds no tokenizer. Save the model's tokenizer to the same place.")
    return tokenizer
