"""Planning a brief: its key sentences, and the passages that they form."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from hf_hiergnn.document.parser import Outline
from hf_hiergnn.document.words import content_stems
from hf_hiergnn.summarize.budget import Budget
from hf_hiergnn.summarize.ranking import Ranking

# Of an even share of the words, what each third of a text, or each of several texts, is sure of.
_SURE_SHARE = 0.45
_FOR_LEANING = 0.5


class Topic(NamedTuple):
    """A section of the text or, where it has no headings, a stretch on one subject."""

    heading: str | None
    start: int
    end: int
    places: list[int]  # of its key sentences


def key_sentences(ranking: Ranking, words: float, spread: bool) -> Budget:
    budget = Budget(ranking, words, _FOR_LEANING)
    stretches = _stretches(ranking) if spread else []
    for stretch in stretches if words >= 20 * len(stretches) else []:
        budget.spend(budget.spent + _SURE_SHARE * words / len(stretches), stretch)
    budget.spend()
    return budget


def _stretches(ranking: Ranking) -> list[list[int]]:
    outline = ranking.outline
    tops = [each.start for each in outline.sections if each.level == 1]
    if len(tops) < 2 or tops[0] > 0:
        first, last = (outline.sentences[outline.body[at]] for at in (0, -1))
        tops = [first.start + (last.end - first.start) * third // 3 for third in range(3)]
    by_top = groupby(ranking.candidates, lambda at: bisect_right(tops, _start(outline, at)))
    return [list(places) for _, places in by_top]


def _start(outline: Outline, at: int) -> int:
    return outline.sentences[outline.body[at]].start


def topics_of(ranking: Ranking, chosen: list[int], topic_words: float) -> list[Topic]:
    outline, sections = ranking.outline, ranking.outline.sections
    if (tops := _top_sections(outline)) is None:
        groups = passages(ranking, chosen, topic_words)
        edges = [0, *(_boundary(outline, one[-1], other[0]) for one, other in pairwise(groups))]
        spans = pairwise([*edges, len(outline.text)])
        return [Topic(None, *span, group) for span, group in zip(spans, groups, strict=False)]
    starts = [sections[top].start for top in tops] + [len(outline.text)]
    return [
        Topic(sections[tops[number]].heading, starts[number], starts[number + 1], list(places))
        for number, places in groupby(
            chosen, lambda at: bisect_right(starts, _start(outline, at)) - 1
        )
    ]


def _top_sections(outline: Outline) -> list[int] | None:
    """Those of the highest level at which the body is divided."""
    used = {outline.sentences[index].section for index in outline.body}
    for level in range(1, 7):
        tops = [at for at, each in enumerate(outline.sections) if each.level <= level]
        holding = {bisect_right(tops, section) for section in used if section}
        if len(holding) > 1 or (level == 6 and len(used) > 1):
            return tops
    return None


def _boundary(outline: Outline, last: int, following: int) -> int:
    """The start of the paragraph that holds `following`, if that is after `last`."""
    paragraphs = [
        outline.sentences[outline.body[at]].paragraph for at in range(last, following + 1)
    ]
    opens = paragraphs.index(paragraphs[-1])
    return _start(outline, last + opens if opens else following)


def passages(ranking: Ranking, places: list[int], most_words: float) -> list[list[int]]:
    """Halved, again and again, where the sentences on the two sides have least in common."""
    sums = list(accumulate(map(ranking.words, places)))
    if len(places) < 2 or sums[-1] <= most_words:
        return [places] if places else []
    stems = [Counter(set(content_stems(ranking.text(at)))) for at in places]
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
            + 0.2 / (places[cut] - places[cut - 1])
            + 0.5 * abs(sums[cut - 1] - ideal) / most_words
        )

    cut = min(range(1, len(places)), key=cost)
    return passages(ranking, places[:cut], most_words) + passages(ranking, places[cut:], most_words)
