"""How summaries use their sources: the analyses of the HierGNN paper's Tables 6 and 8."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.document.words import rouge_words

_SHORTEST_SPAN = 3
_SHARED_CONTENT_WORDS = 2
_FUSION_NAMES = ("compression", "fusion_of_2", "fusion_of_3", "fusion_of_4_or_more")
_FUNCTION_WORDS = frozenset(
    """a about above after again against all also am an and any are as at be because been before
    being below between both but by can could d did do does doing down during each few for from
    further had has have having he her here hers herself him himself his how i if in into is it its
    itself just ll m me more most my myself no nor not now of off on once only or other our ours
    out over own re s same she should so some such t than that the their theirs them themselves
    then there these they this those through to too under until up ve very was we were what when
    where which while who whom why will with would you your yours""".split()
)

Words = list[str]


def _sentences(text: str) -> list[Words]:
    lines = (sentence for line in text.splitlines() for sentence in split_sentences(line))
    return [words for sentence in lines if (words := rouge_words(sentence, stem=False))]


def _copied_lengths(source: list[Words], summary: Words) -> Iterator[int]:
    """Yield the length of each longest run of words that a source sentence also has."""
    places = defaultdict(list)
    for words in source:
        for start, word in enumerate(words):
            places[word].append(words[start:])
    at = 0
    while at < len(summary):
        length = 0
        for onwards in places.get(summary[at], []):
            agree = [ours == theirs for ours, theirs in zip(summary[at:], onwards, strict=False)]
            length = max(length, [*agree, False].index(False))
        yield length
        at += max(length, 1)


def _shortest_spans(words: Words) -> set[tuple[str, ...]]:
    return set(zip(*(words[at:] for at in range(_SHORTEST_SPAN)), strict=False))


def copy_statistics(texts: Sequence[str], summaries: Sequence[str]) -> dict[str, float]:
    """Measure the spans of 3 or more words that summaries copy, as HierGNN's Table 6 does.

    `coverage` is the percentage of source sentences that hold such a span, and `copy_length` the
    spans' mean length in words.

    Args:
        texts: The source texts.
        summaries: One summary for each.
    """
    coverages, lengths = [], []
    for text, summary in zip(texts, summaries, strict=True):
        source, written = _sentences(text), _sentences(summary)
        spans = {span for words in written for span in _shortest_spans(words)}
        covered = sum(not spans.isdisjoint(_shortest_spans(words)) for words in source)
        coverages.append(100 * covered / max(len(source), 1))
        lengths += [length for words in written for length in _copied_lengths(source, words)]
    copied = [length for length in lengths if length >= _SHORTEST_SPAN]
    return {"coverage": fmean(coverages), "copy_length": fmean(copied or [0])}


def _common_subsequence(first: Words, second: Words) -> int:
    row = [0] * (len(second) + 1)
    for word in first:
        previous, row = row, [0]
        for index, other in enumerate(second):
            row.append(previous[index] + 1 if word == other else max(row[-1], previous[index + 1]))
    return row[-1]


def _summed_recall(wanted: Words, candidate: Words) -> float:
    """Sum the recall of ROUGE-1, ROUGE-2 and ROUGE-L."""
    unigrams = (Counter(wanted) & Counter(candidate)).total()
    bigrams = (Counter(pairwise(wanted)) & Counter(pairwise(candidate))).total()
    ordered = _common_subsequence(wanted, candidate)
    return (unigrams + ordered) / len(wanted) + bigrams / max(len(wanted) - 1, 1)


def _count_sources(source: list[Words], sentence: Words) -> int:
    unused, count = list(source), 0
    while True:
        content = set(sentence) - _FUNCTION_WORDS
        eligible = [
            each for each in unused if len(content.intersection(each)) >= _SHARED_CONTENT_WORDS
        ]
        if not eligible:
            return count
        best = max(eligible, key=lambda each: _summed_recall(sentence, each))
        unused.remove(best)
        sentence, count = [word for word in sentence if word not in best], count + 1


def fusion_statistics(texts: Sequence[str], summaries: Sequence[str]) -> dict[str, float]:
    """Return the percentages of summary sentences made from 1, 2, 3 or more source sentences.

    This is HierGNN's Table 8. Sentences that match no source sentence are left out (Lebanoff et
    al., 2019).

    Args:
        texts: The source texts.
        summaries: One summary for each.
    """
    counts: Counter[int] = Counter()
    for text, summary in zip(texts, summaries, strict=True):
        source = _sentences(text)
        counts.update(min(_count_sources(source, words), 4) for words in _sentences(summary))
    matched = max(counts.total() - counts[0], 1)
    return {name: 100 * counts[count] / matched for count, name in enumerate(_FUSION_NAMES, 1)}
