"""Scoring selected sentences against a user's own labels."""

from collections.abc import Iterable, Sequence

from hf_hiergnn.results import LabelScores


def label_scores(selected: Iterable[Iterable[int]], labels: Iterable[Sequence[int]]) -> LabelScores:
    """Compute precision, recall and F1, out of 100, over the sentences of all rows together.

    Args:
        selected: For each row, the indices of the sentences that were selected.
        labels: For each row, a 0 or 1 for each sentence.
    """
    hits = chosen = wanted = 0
    for indices, marks in zip(selected, labels, strict=True):
        own = [marks[index] for index in indices]
        hits, chosen, wanted = hits + sum(own), chosen + len(own), wanted + sum(marks)
    return LabelScores(
        precision=100 * hits / max(chosen, 1),
        recall=100 * hits / max(wanted, 1),
        f1=200 * hits / max(chosen + wanted, 1),
    )


def sentences_in(summary: str, sentences: Sequence[str]) -> list[int]:
    """Find the sentences that a summary quotes. One that is only part of a longer one is not."""
    found, left = [], " ".join(summary.split())
    for index in sorted(range(len(sentences)), key=lambda at: -len(sentences[at])):
        if (sentence := " ".join(sentences[index].split())) and sentence in left:
            found.append(index)
            left = left.replace(sentence, "\n", 1)
    return sorted(found)
