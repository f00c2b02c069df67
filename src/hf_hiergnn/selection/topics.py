"""Planning a brief: its key sentences, and the passages that they form."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from hf_hiergnn.document.record import Document
from hf_hiergnn.document.words import content_stems
from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.ranking import Ranking

# Each third of a text, or each of several texts, is sure of this much of an even share of words.
_SURE_SHARE = 0.45
BACK_REFERENCE_WEIGHT = 0.5


class Topic(NamedTuple):
    """A section of the text or, where it has no headings, a stretch on one subject."""

    heading: str | None
    start: int
    end: int
    sentences: list[int]  # its key sentences


def key_sentences(ranking: Ranking, words: float, spread: bool) -> Budget:
    """Select a brief's sentences. With `spread`, every stretch of the text gets a share."""
    budget = Budget(ranking, words, BACK_REFERENCE_WEIGHT)
    stretches = _stretches(ranking) if spread else []
    for stretch in stretches if words >= 20 * len(stretches) else []:
        budget.spend(_SURE_SHARE * words / len(stretches), stretch)
    budget.spend()
    return budget


def _stretches(ranking: Ranking) -> list[list[int]]:
    """Group the candidates by top-level heading or, failing that, by third of the body."""
    document = ranking.document
    tops = [each.start for each in document.sections if each.level == 1]
    if len(tops) < 2 or tops[0] > 0:
        first, last = (document.sentences[document.body[at]] for at in (0, -1))
        tops = [first.start + (last.end - first.start) * third // 3 for third in range(3)]
    by_top = groupby(
        ranking.candidates, lambda index: bisect_right(tops, document.sentences[index].start)
    )
    return [list(indices) for _, indices in by_top]


def topics_of(ranking: Ranking, chosen: list[int], topic_words: float) -> list[Topic]:
    """Group the selected sentences by section or, where there are none, by subject."""
    document, sections = ranking.document, ranking.document.sections
    if (tops := _top_sections(document)) is None:
        groups = passages(ranking, chosen, topic_words)
        edges = [0, *(_boundary(document, one[-1], other[0]) for one, other in pairwise(groups))]
        spans = pairwise([*edges, len(document.text)])
        return [Topic(None, *span, group) for span, group in zip(spans, groups, strict=False)]
    starts = [sections[top].start for top in tops] + [len(document.text)]
    return [
        Topic(sections[tops[number]].heading, starts[number], starts[number + 1], list(indices))
        for number, indices in groupby(
            chosen, lambda index: bisect_right(starts, document.sentences[index].start) - 1
        )
    ]


def _top_sections(document: Document) -> list[int] | None:
    """Return the sections of the highest level at which the body is divided."""
    used = {document.sentences[index].section for index in document.body}
    for level in range(1, 7):
        tops = [at for at, each in enumerate(document.sections) if each.level <= level]
        holding = {bisect_right(tops, section) for section in used if section}
        if len(holding) > 1 or (level == 6 and len(used) > 1):
            return tops
    return None


def _boundary(document: Document, last: int, following: int) -> int:
    """Return the start of the paragraph that holds `following`, if that is after `last`."""
    body, sentences = document.body, document.sentences
    between = body[bisect_left(body, last) : bisect_right(body, following)]
    opens = next(i for i in between if sentences[i].paragraph == sentences[following].paragraph)
    return sentences[following if opens == last else opens].start


def passages(ranking: Ranking, indices: list[int], most_words: float) -> list[list[int]]:
    """Split sentences into groups of `most_words`, cutting where the two sides share least."""
    sums = list(accumulate(map(ranking.words, indices)))
    if len(indices) < 2 or sums[-1] <= most_words:
        return [indices] if indices else []
    stems = [Counter(set(content_stems(ranking.document.text_of(at)))) for at in indices]
    positions = [bisect_left(ranking.document.body, index) for index in indices]
    # Equal parts finish decoding together.
    parts = -(-sums[-1] // most_words)
    ideal = sums[-1] * (parts // 2) / parts

    def cost(cut: int) -> float:
        left, right = (
            sum(side, Counter()) for side in (stems[max(cut - 2, 0) : cut], stems[cut : cut + 2])
        )
        shared = (left & right).total() / max((left | right).total(), 1)
        return (
            shared
            + 0.2 / (positions[cut] - positions[cut - 1])
            + 0.5 * abs(sums[cut - 1] - ideal) / most_words
        )

    cut = min(range(1, len(indices)), key=cost)
    return passages(ranking, indices[:cut], most_words) + passages(
        ranking, indices[cut:], most_words
    )
