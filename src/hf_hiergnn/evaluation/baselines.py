"""Extractive baselines, to score on the same rows as a model."""

import re
from collections.abc import Callable

import numpy as np

from hf_hiergnn.document.oracle import greedy_oracle
from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.evaluation.tfidf import similarity_sums, tfidf_vectors

Baseline = Callable[[str, str], str]  # from a text and its reference

_DAMPING, _ITERATIONS = 0.85, 30


def lexrank(sentences: list[str]) -> list[float]:
    """Score sentences by continuous LexRank (Erkan and Radev, 2004) over TF-IDF cosines."""
    vectors, count = tfidf_vectors(sentences), len(sentences)
    degrees = np.maximum(similarity_sums(vectors, [1.0] * count), 1e-9)
    ranks = np.full(count, 1 / count)
    for _ in range(_ITERATIONS):
        passed = similarity_sums(vectors, (ranks / degrees).tolist())
        ranks = (1 - _DAMPING) / count + _DAMPING * np.array(passed)
    return ranks.tolist()


def _body_words(text: str) -> list[str]:
    document = parse(text)
    return [word for index in document.body for word in document.text_of(index).split()]


def baseline(name: str) -> Baseline:
    """Return a baseline by name: `lead`, `lexrank` or `oracle`, as in `lead-2`, or `words-N`.

    Without a number it takes 3 sentences. `words-N` takes the first N words.
    """
    if opening := re.fullmatch(r"words-([1-9]\d*)", name.lower()):
        return lambda text, _: " ".join(_body_words(text)[: int(opening[1])])
    match = re.fullmatch(r"(lead|lexrank|oracle)(?:-?([1-9]\d*))?", name.lower())
    if match is None:
        raise ValueError(f"Unknown baseline {name!r}. Use lead-N, lexrank-N, oracle-N or words-N.")
    kind, count = match[1], int(match[2] or 3)

    def summarize(text: str, reference: str) -> str:
        sentences = split_sentences(text)
        chosen = list(range(min(count, len(sentences))))
        if kind == "oracle":
            chosen = greedy_oracle(sentences, reference, count)
        elif kind == "lexrank":
            chosen = sorted(np.argsort(np.negative(lexrank(sentences)), kind="stable")[:count])
        return "\n".join(sentences[index] for index in chosen)

    return summarize
