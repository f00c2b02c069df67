"""The labels that a model gave to sentences of public documents.

A line of labels.tsv has a sentence's hash and a label: `sound`, `junk`, `dangling`, or the number
of the main point that the sentence states. The sentences are not ours to distribute.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hf_hiergnn.document.parser import parse


def hash_of(sentence: str) -> str:
    return hashlib.sha256(" ".join(sentence.split()).encode()).hexdigest()[:10]


@cache
def _labels() -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for line in Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines():
        key, label = line.split("\t")
        labels.setdefault(key, []).append(label)
    return labels


def labels_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield a text's labelled sentences, each with a label."""
    document = parse(text)
    for sentence in map(document.text_of, document.body):
        for label in _labels().get(hash_of(sentence), ()):
            yield sentence, label
