"""Training rows on disk, where `datasets` caches each stage."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import datasets
import numpy as np
import torch
from datasets.exceptions import DatasetGenerationError
from torch import Tensor

from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.readers.examples import Examples
from hf_hiergnn.training.options import TrainOptions

# Raise this when a change to splitting, tokenizing or labelling outdates what users have cached.
_CACHE_VERSION = 4
_FEATURES = datasets.Features(
    text=datasets.Value("string"),
    summary=datasets.Value("string"),
    sentences=datasets.List(datasets.Value("string")),
    sentence_labels=datasets.List(datasets.Value("int8")),
    facts=datasets.List(datasets.List(datasets.Value("string"))),
    starts=datasets.List(datasets.Value("int32")),
    parents=datasets.List(datasets.Value("int32")),
)

Row = dict[str, Any]
logger = logging.getLogger(__name__)


class Rows(NamedTuple):
    """A data set's usable rows."""

    data: datasets.Dataset
    identity: str  # of the files and the options that chose them; runs' records store it


def _key(*parts: object) -> str:
    text = json.dumps([1, *parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def load_rows(examples: Examples, options: TrainOptions, most: int | None) -> Rows:
    """Load the rows that have a text and a summary, and count the others."""

    def rows() -> Iterator[Row]:
        for each in islice(examples, most):
            yield {name: getattr(each, name) for name in _FEATURES}

    identity = _key(examples.fingerprint(), most)
    version = _CACHE_VERSION, examples.reading.trees, examples.reading.facts
    try:
        read = datasets.Dataset.from_generator(
            rows, _FEATURES, options.cache_dir, fingerprint=_key(identity, version)
        )
    except DatasetGenerationError as error:
        raise error.__cause__ or error from None

    least, longest = options.min_words or 0, options.max_words or float("inf")
    filters = {"with no text or no summary": lambda row: bool(row["text"] and row["summary"])}
    if options.min_words or options.max_words:
        filters["outside --min-words and --max-words"] = lambda row: (
            bool(row["parents"]) or least <= len(row["text"].split()) <= longest
        )
    for column, fewest in (
        ("text", options.min_sentences),
        ("summary", options.min_summary_sentences),
    ):
        if fewest:
            reason = f"with under {fewest} sentences in the {column}"
            filters[reason] = partial(_has_sentences, column, fewest)
    for reason, keeps in filters.items():
        identity = _key(identity, reason, least, longest)
        kept = read.filter(keeps, new_fingerprint=_key(identity, version), desc="Checking rows")
        if skipped := len(read) - len(kept):
            logger.warning(f"{examples.name}: skipped {skipped} of {len(read)} rows {reason}.")
        if not len(kept):
            raise ValueError(f"{examples.name} holds only rows {reason}.")
        read = kept
    return Rows(read, identity)


def _has_sentences(column: str, fewest: int, row: Row) -> bool:
    """Count a line as a sentence too: tokenized corpora have one on each line, in lower case."""
    sentences = (found for line in row[column].splitlines() for found in split_sentences(line))
    return len(list(islice(sentences, fewest))) == fewest


def cached_map(
    rows: datasets.Dataset,
    function: Callable[[Row], Row],
    depends_on: list[object],
    title: str,
    workers: int | None = None,
) -> datasets.Dataset:
    """Cached by `depends_on`, which must name the rows and all that `function` uses."""
    forks = (workers or 1) > 1
    return rows.map(
        partial(_on_one_thread, function) if forks else function,
        remove_columns=rows.column_names,
        new_fingerprint=_key(title, depends_on),
        writer_batch_size=64,
        num_proc=workers if forks else None,
        desc=title,
    )


def _on_one_thread(function: Callable[[Row], Row], row: Row) -> Row:
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and it would hang.
    return function(row)


def side_by_side(*parts: datasets.Dataset) -> datasets.Dataset:
    """Join data sets of the same rows, column by column."""
    return datasets.concatenate_datasets(list(parts), axis=1)


def to_bytes(values: Tensor, dtype: torch.dtype) -> bytes:
    """Arrow hands bytes back far faster than nested lists."""
    return values.to("cpu", dtype).contiguous().numpy().tobytes()


def from_bytes(data: bytes, dtype: type[np.generic], width: int) -> Tensor:
    """Read a cached tensor back from its bytes."""
    return torch.from_numpy(np.frombuffer(data, dtype).reshape(-1, width).copy())
