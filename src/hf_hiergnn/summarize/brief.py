"""Assembling a brief from what the decoder wrote for each of its passages.

A written sentence that cannot be trusted is replaced by its source. A sentence leaves the brief
only if it repeats another, or if the brief is over its length.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import torch

from hf_hiergnn.document.sentences import ends_a_sentence, split_sentences
from hf_hiergnn.document.words import content_stems, count_words
from hf_hiergnn.selection.budget import MOST_OVER, Budget, refers_back
from hf_hiergnn.selection.ranking import Ranking, folded
from hf_hiergnn.selection.topics import BACK_REFERENCE_WEIGHT, Topic
from hf_hiergnn.summarize.decoding import Written
from hf_hiergnn.summarize.summary import Summary, SummarySentence
from hf_hiergnn.support.check import CPU, check
from hf_hiergnn.support.matching import Matcher

_CONNECTIVE = re.compile(
    r"(?:Additionally|Also|As a result|Consequently|Finally|First|For example|For instance|Further"
    r"|Furthermore|However|In addition|In contrast|In particular|Indeed|Instead|Lastly|Likewise"
    r"|Moreover|Nevertheless|Nonetheless|Second|Similarly|Specifically|Therefore|Third|Thus"
    r"|As (?:previously |we )?(?:noted|mentioned|discussed|stated)"
    r"(?: above| earlier| previously)?), (?=\w)"
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|cannot|neither|nor|none|nobody|nothing|nowhere|without)\b|n['’]t\b",
    re.IGNORECASE,
)


def assemble_brief(
    ranking: Ranking,
    topics: list[Topic],
    written: list[Written],
    words: int,
    verify: bool,
    device: torch.device = CPU,
) -> Summary:
    """Join the rewritten passages and the key sentences that stand as they are, in `words`."""
    summary = Summary(ranking.document, topics=topics, scores=ranking.scores)
    sentences = [
        each for one in written for each in _checked(one, ranking, summary.matcher, verify, device)
    ]
    rewritten = {index for each in written for index in each.part.sentences}
    planned = (index for topic in topics for index in topic.sentences)
    sentences += [_copy(ranking, index) for index in planned if index not in rewritten]
    sentences = _without_repeats(sentences, ranking)
    sentences = _with_antecedents(_shortened(sentences, ranking, words), ranking, words)
    sentences = _with_antecedents(_filled(sentences, ranking, topics, words), ranking, words)
    summary.sentences = [_standing_alone(each, last) for each, last in _with_previous(sentences)]
    return summary


def _checked(
    written: Written, ranking: Ranking, matcher: Matcher, verify: bool, device: torch.device
) -> Iterator[SummarySentence]:
    """Yield each written sentence or, if it is in doubt, its source. One with none is invented."""
    known = set(content_stems(written.part.excerpt.text))
    for text in split_sentences(written.text):
        if not (sources := matcher.evidence(text, written.part.sentences)):
            continue
        original = _copy(ranking, sources[0])
        speaker = ranking.document.sentences[sources[0]].speaker
        in_doubt = (
            # News has taught the decoder to add "officials say", whoever said it.
            not known.issuperset(content_stems(text))
            or matcher.missing(text)
            or bool(_NEGATION.search(text)) != bool(_NEGATION.search(original.text))
            or (speaker is not None and not text.startswith(f"{speaker}:"))
            or (refers_back(text) and not refers_back(original.text))
            or not ends_a_sentence(text)
            or text.count("(") != text.count(")")
        )
        support = check(matcher, text, sources, device) if verify and not in_doubt else None
        if in_doubt or (support and not support["supported"]):
            yield original
        else:
            yield SummarySentence(text, sources, original.repeats, support=support)


def _copy(ranking: Ranking, index: int) -> SummarySentence:
    text = " ".join(ranking.document.quote(index).split())
    return SummarySentence(text, [index], ranking.copies[index])


def _words(sentences: list[SummarySentence]) -> int:
    return sum(count_words(each.text) for each in sentences)


def _without_repeats(sentences: list[SummarySentence], ranking: Ranking) -> list[SummarySentence]:
    """Sort into the text's order, and merge a sentence into one that already says all of it."""
    quoted = {
        each.sources[0]
        for each in sentences
        if folded(each.text) == folded(ranking.document.quote(each.sources[0]))
    }
    kept: dict[str, SummarySentence] = {}
    for sentence in sorted(sentences, key=lambda each: each.sources[0]):
        if quoted.issuperset(sentence.sources):
            sentence = _copy(ranking, sentence.sources[0])
        first = kept.setdefault(folded(sentence.text), sentence)
        first.repeats = sorted({*first.repeats, *sentence.sources, *sentence.repeats})
    return list(kept.values())


def _shortened(
    sentences: list[SummarySentence], ranking: Ranking, words: int
) -> list[SummarySentence]:
    """Remove the lowest-ranked sentences while the brief is too long."""

    def worth(pair: tuple[SummarySentence, SummarySentence | None]) -> float:
        weight = BACK_REFERENCE_WEIGHT if _lacks_antecedent(*pair) else 1
        return weight * ranking.scores[pair[0].sources[0]]

    sentences = list(sentences)
    while len(sentences) > 1 and _words(sentences) > MOST_OVER * words:
        sentences.remove(min(_with_previous(sentences), key=worth)[0])
    return sentences


def _filled(
    sentences: list[SummarySentence], ranking: Ranking, topics: list[Topic], words: int
) -> list[SummarySentence]:
    """Make up a short brief with more of its topics' own sentences."""
    budget = Budget(ranking, words, BACK_REFERENCE_WEIGHT)
    used = {sentence.sources[0] for sentence in sentences}
    for index in used:
        budget.take(index)
    budget.spent = _words(sentences)
    starts = {index: ranking.document.sentences[index].start for index in ranking.candidates}
    within = [at for at in starts if any(each.start <= starts[at] < each.end for each in topics)]
    added = [_copy(ranking, index) for index in budget.spend(among=within) if index not in used]
    return _without_repeats(sentences + added, ranking)


def _with_antecedents(
    sentences: list[SummarySentence], ranking: Ranking, words: int
) -> list[SummarySentence]:
    """Where there is room, put before a sentence such as "This failed" the one that it follows."""
    located, room, added = ranking.document.sentences, MOST_OVER * words - _words(sentences), []
    for sentence, last in _with_previous(sentences):
        index = sentence.sources[0]
        if (
            _lacks_antecedent(sentence, last)
            and index - 1 in ranking.scores
            and located[index - 1].section == located[index].section
            and ranking.words(index - 1) <= room
        ):
            added.append(_copy(ranking, index - 1))
            room -= ranking.words(index - 1)
    return _without_repeats(sentences + added, ranking)


def _with_previous(
    sentences: list[SummarySentence],
) -> Iterator[tuple[SummarySentence, SummarySentence | None]]:
    return zip(sentences, [None, *sentences], strict=False)


def _follows(sentence: SummarySentence, last: SummarySentence | None) -> bool:
    """Tell whether two sentences of the brief also stand together in the text."""
    return last is not None and sentence.sources[0] - last.sources[0] <= 1


def _lacks_antecedent(sentence: SummarySentence, last: SummarySentence | None) -> bool:
    return refers_back(sentence.text) and not _follows(sentence, last)


def _standing_alone(sentence: SummarySentence, last: SummarySentence | None) -> SummarySentence:
    """Remove an opening such as "However" that would tie a sentence to the wrong neighbour."""
    if (opening := _CONNECTIVE.match(sentence.text)) is None or _follows(sentence, last):
        return sentence
    first, space, rest = sentence.text[opening.end() :].partition(" ")
    return replace(sentence, text=(first.capitalize() if first.islower() else first) + space + rest)
