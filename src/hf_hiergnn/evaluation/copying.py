"""How summaries use their sources: the analyses of the HierGNN paper's Tables 6 and 8."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from hf_hiergnn.sentences.text import split_sentences
from hf_hiergnn.sentences.words import rouge_words

_COVERING_SPAN = 3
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


def _copied_spans(source: list[Words], summary: Words) -> Iterator[tuple[int, int]]:
    """The source sentence and length of each longest run that the source also has."""
    places = defaultdict(list)
    for sentence, words in enumerate(source):
        for start, word in enumerate(words):
            places[word].append((sentence, start))
    at = 0
    while at < len(summary):
        runs = [(0, 0)]
        for sentence, start in places.get(summary[at], []):
            pairs = zip(summary[at:], source[sentence][start:], strict=False)
            agree = [ours == theirs for ours, theirs in pairs]
            runs.append((sentence, [*agree, False].index(False)))
        sentence, length = max(runs, key=lambda run: run[1])
        if length:
            yield sentence, length
        at += max(length, 1)


def copy_statistics(texts: Sequence[str], summaries: Sequence[str]) -> dict[str, float]:
    """Table 6, from spans of 3 or more words that a summary copies.

    `coverage` is the percentage of source sentences that gave such a span, and `copy_length` the
    spans' mean length in words. `copy_length_of_all_runs` also counts runs of 1 and 2 words.
    """
    coverages, lengths = [], []
    for text, summary in zip(texts, summaries, strict=True):
        source = _sentences(text)
        spans = [span for words in _sentences(summary) for span in _copied_spans(source, words)]
        covered = {sentence for sentence, length in spans if length >= _COVERING_SPAN}
        coverages.append(100 * len(covered) / max(len(source), 1))
        lengths += [length for _, length in spans]
    return {
        "coverage": fmean(coverages),
        "copy_length": fmean([each for each in lengths if each >= _COVERING_SPAN] or [0]),
        "copy_length_of_all_runs": fmean(lengths or [0]),
    }


def _common_subsequence(first: Words, second: Words) -> int:
    row = [0] * (len(second) + 1)
    for word in first:
        previous, row = row, [0]
        for index, other in enumerate(second):
            row.append(previous[index] + 1 if word == other else max(row[-1], previous[index + 1]))
    return row[-1]


def _summed_recall(wanted: Words, candidate: Words) -> float:
    """ROUGE-1, 2 and L recall."""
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
    """Table 8: the percentages of summary sentences made from 1, 2, 3 or more source sentences.

    Sentences that match no source sentence are left out (Lebanoff et al., 2019).
    """
    counts: Counter[int] = Counter()
    for text, summary in zip(texts, summaries, strict=True):
        source = _sentences(text)
        counts.update(min(_count_sources(source, words), 4) for words in _sentences(summary))
    matched = max(counts.total() - counts[0], 1)
    return {name: 100 * counts[count] / matched for count, name in enumerate(_FUSION_NAMES, 1)}
