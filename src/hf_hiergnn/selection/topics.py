"""Planning a brief: the main points that it opens with, and the topics and passages of the rest."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from hf_hiergnn.document.record import Document
from hf_hiergnn.document.words import content_stems
from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.stopping import stop_if_asked

# A sentence after the first joins the lead if it scores this share of the first, and fits.
_SHARE_OF_FIRST, _LEAD_SENTENCES, _LEAD_WORDS = 0.4, 2, 70
# A meeting has several decisions and actions in place of one main point.
_MEETING_SHARE_OF_FIRST, _MEETING_SHARE_OF_WORDS = 0.25, 0.5


class Topic(NamedTuple):
    """A section of the text or, where it has no headings, a stretch on one subject."""

    heading: str | None
    start: int
    end: int
    sentences: list[int]  # its key sentences


def take_main_points(budget: Budget) -> list[int]:
    """Choose what a brief opens with, the most important first, each sentence with its context.

    That is one or two sentences of a document, the decisions and actions of a meeting, or the main
    point of each of several files. On a query, it is the best sentences for that.
    """
    ranking, document = budget.ranking, budget.ranking.document
    if ranking.leading:
        return [each for at in ranking.leading if budget.fits(at) for each in budget.take(at)]
    if len(document.files) > 1:
        return _take_from_each_file(budget)
    if (first := budget.best()) is None:
        return []
    if document.is_meeting:
        share, most = _MEETING_SHARE_OF_FIRST, len(ranking.candidates)
        words = _MEETING_SHARE_OF_WORDS * budget.words
    else:
        share, most, words = _SHARE_OF_FIRST, _LEAD_SENTENCES, _LEAD_WORDS
    least = share * budget.importance(first)
    lead = budget.take(first)
    while len(lead) < most and (following := budget.best()) is not None:
        if budget.importance(following) < least or budget.spent + budget.cost(following) > words:
            break
        lead += budget.take(following)
    # Within a paragraph, a later sentence builds on the earlier ones.
    return sorted(lead) if len({document.sentences[at].paragraph for at in lead}) == 1 else lead


def _take_from_each_file(budget: Budget) -> list[int]:
    """Choose each file's main point and then, while there is room, a second that comes close.

    Importance is judged before any is chosen. Files of a series state their main points in much
    the same words, and "raised the rate" must not give way to another file's "held the rate".
    """
    document = budget.ranking.document
    importance = {index: budget.importance(index) for index in document.body}
    files = [
        sorted(indices, key=lambda index: -importance[index])
        for _, indices in groupby(document.body, lambda index: document.sentences[index].file)
    ]
    lead = []
    for ranked in files:
        if (first := next(filter(budget.fits, ranked), None)) is not None:
            lead += budget.take(first)
    shares = {
        ranked[1]: importance[ranked[1]] / importance[ranked[0]]
        for ranked in files
        if len(ranked) > 1 and importance[ranked[0]] > 0
    }
    for second in sorted(shares, key=lambda index: -shares[index]):
        if shares[second] >= _SHARE_OF_FIRST and budget.fits(second):
            lead += budget.take(second)
    return lead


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
    stop_if_asked()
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
