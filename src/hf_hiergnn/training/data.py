"""Training rows on disk, where `datasets` caches each stage."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import datasets
import numpy as np
import torch
from datasets.exceptions import DatasetGenerationError
from torch import Tensor

from hf_hiergnn.readers.examples import Examples
from hf_hiergnn.training.options import TrainOptions

# Raise this when a change to splitting, tokenizing or labelling outdates what users have cached.
_CACHE_VERSION = 1
_FEATURES = datasets.Features(
    text=datasets.Value("string"),
    summary=datasets.Value("string"),
    sentences=datasets.List(datasets.Value("string")),
    sentence_labels=datasets.List(datasets.Value("int8")),
)

logger = logging.getLogger(__name__)


def _key(*parts: Any) -> str:
    text = json.dumps([_CACHE_VERSION, *parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def load_rows(examples: Examples, options: TrainOptions, most: int | None) -> datasets.Dataset:
    """The rows that have a text and a summary. The others are counted."""

    def rows() -> Iterator[dict[str, Any]]:
        for each in islice(examples, most):
            yield {name: getattr(each, name) for name in _FEATURES}

    key = _key(examples.fingerprint(), most)
    try:
        read = datasets.Dataset.from_generator(rows, _FEATURES, options.cache_dir, fingerprint=key)
    except DatasetGenerationError as error:
        raise error.__cause__ or error from None

    least, longest = options.min_words or 0, options.max_words or float("inf")
    filters = {"with no text or no summary": lambda row: bool(row["text"] and row["summary"])}
    if options.min_words or options.max_words:
        filters["outside --min-words and --max-words"] = lambda row: (
            least <= len(row["text"].split()) <= longest
        )
    for reason, keeps in filters.items():
        key = _key(key, reason, least, longest)
        kept = read.filter(keeps, new_fingerprint=key, desc="Checking rows")
        if len(kept) < len(read):
            logger.warning(
                "%s: skipped %d of %d rows %s.",
                examples.name,
                len(read) - len(kept),
                len(read),
                reason,
            )
        if not len(kept):
            raise ValueError(f"{examples.name} holds only rows {reason}.")
        read = kept
    return read


def cached_map(
    rows: datasets.Dataset,
    function: Callable[[dict[str, Any]], dict[str, Any]],
    depends_on: list[Any],
    title: str,
    keep_columns: bool = False,
) -> datasets.Dataset:
    """Cached by the rows and by `depends_on`, which must name all that `function` uses."""
    return rows.map(
        function,
        remove_columns=None if keep_columns else rows.column_names,
        new_fingerprint=_key(rows._fingerprint, title, depends_on),
        writer_batch_size=64,
        desc=title,
    )


def to_bytes(values: Tensor, dtype: torch.dtype) -> bytes:
    """Arrow hands bytes back far faster than nested lists."""
    return values.to("cpu", dtype).contiguous().numpy().tobytes()


def from_bytes(data: bytes, dtype: type[np.generic], width: int) -> Tensor:
    return torch.from_numpy(np.frombuffer(data, dtype).reshape(-1, width).copy())
