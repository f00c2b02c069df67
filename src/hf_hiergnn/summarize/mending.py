"""From what the decoder wrote for a brief's parts to sentences that can be handed on."""

import re
from collections.abc import Iterator

from hf_hiergnn.document.sentences import ends_a_sentence, split_sentences
from hf_hiergnn.document.words import content_stems
from hf_hiergnn.explain.support import check
from hf_hiergnn.summarize.budget import LEANS_BACK, MOST_OVER, Budget
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.ranking import Ranking
from hf_hiergnn.summarize.records import Draft, Line, Written

_CONNECTIVE = re.compile(
    r"(?:Additionally|Also|As a result|Consequently|Finally|First|For example|For instance|Further"
    r"|Furthermore|However|In addition|In contrast|In particular|Indeed|Instead|Lastly|Likewise"
    r"|Moreover|Nevertheless|Nonetheless|Second|Similarly|Specifically|Therefore|Third|Thus"
    r"|As (?:previously |we )?(?:noted|mentioned|discussed|stated)"
    r"(?: above| earlier| previously)?), (?=\w)"
)
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|neither)\b|n['’]t\b", re.IGNORECASE)
_MARKED = re.compile(r"\b[A-Z\d]\w*")
_MOSTLY_SAID = 0.7


def mend(draft: Draft, options: Options) -> None:
    ranking, words = draft.source.ranking, options.words or 0
    assert ranking is not None
    body = ranking.outline.body
    decoded = {at for each in draft.written for at in each.part.places}
    planned = [at for topic in draft.source.topics for at in topic.places]
    lines = [line for each in draft.written for line in _lines(draft, each, options.verify)]
    lines += [_copied(draft, body[at]) for at in planned if at not in decoded]
    lines = _coherent(draft, _without_repeats(lines))

    # Whole source sentences make up for what was dropped.
    budget = Budget(ranking, words, for_leaning=0)
    used = {index for line in lines for index in line.sentences[:1]}
    for at in (at for at, index in enumerate(body) if index in used):
        budget.take(at)
    budget.spent = _words(lines)
    within = [
        at
        for at in ranking.candidates
        if _in_a_topic(draft, body[at]) and not LEANS_BACK.match(ranking.text(at))
    ]
    added = [body[at] for at in budget.spend(among=within) if body[at] not in used]
    lines = _coherent(draft, _without_repeats(lines + [_copied(draft, index) for index in added]))
    while lines[1:] and _words(lines) > MOST_OVER * words:
        lines.remove(min(lines, key=lambda line: _score(ranking, line)))
        lines = _coherent(draft, lines)
    draft.lines = [
        _standing_alone(line, last) for last, line in zip([None, *lines], lines, strict=False)
    ]


def _words(lines: list[Line]) -> int:
    return sum(len(line.text.split()) for line in lines)


def _score(ranking: Ranking, line: Line) -> float:
    return ranking.scores[ranking.outline.body.index(line.sentences[0])]


def _in_a_topic(draft: Draft, index: int) -> bool:
    start = draft.source.outline.sentences[index].start
    return any(topic.start <= start < topic.end for topic in draft.source.topics)


def _copied(draft: Draft, index: int) -> Line:
    return Line(" ".join(draft.source.outline.attributed(index).split()), [index])


def _lines(draft: Draft, written: Written, verifies: bool) -> Iterator[Line]:
    """A sentence that cannot be trusted gives way to its source. One with no source is dropped."""
    matcher, outline = draft.matcher, draft.source.outline
    passage = [outline.body[at] for at in written.part.places]
    known = set(content_stems(written.part.excerpt.text))
    for sentence in split_sentences(written.text):
        if not (evidence := matcher.evidence(sentence, passage)):
            continue
        line, speaker = Line(sentence, evidence), outline.sentences[evidence[0]].speaker
        # News has taught the decoder to add "officials say", whoever said it.
        invents = matcher.missing(sentence) or not known.issuperset(content_stems(sentence))
        negated = [bool(_NEGATION.search(each)) for each in (sentence, matcher.text(evidence[0]))]
        invents = invents or negated[0] != negated[1]
        unattributed = speaker is not None and not sentence.startswith(f"{speaker}:")
        broken = not ends_a_sentence(sentence) or sentence.count("(") != sentence.count(")")
        sound = not (invents or unattributed or broken)
        if verifies and sound:
            line.check = check(matcher, sentence, evidence)
        trusted = sound and line.check.get("supported", True)
        yield line if trusted else _copied(draft, evidence[0])


def _without_repeats(lines: list[Line]) -> list[Line]:
    """A line with a name or a number of its own is no repeat, however like another it is."""
    kept, said = [], list[set[str]]()
    for line in lines:
        own, marked = (
            set(content_stems(line.text)),
            set(content_stems(" ".join(_MARKED.findall(line.text)))),
        )
        if not any(
            marked <= other and len(own & other) >= _MOSTLY_SAID * len(own) for other in said
        ):
            kept.append(line)
            said.append(own)
    return sorted(kept, key=lambda line: line.sentences[0])


def _follows(line: Line, last: Line | None) -> bool:
    return last is not None and line.sentences[0] - last.sentences[0] <= 1


def _coherent(draft: Draft, lines: list[Line]) -> list[Line]:
    """A sentence that opens with "this" or "they" goes, unless what it refers to is before it."""
    kept: list[Line] = []
    for line in lines:
        if not LEANS_BACK.match(line.text) or _follows(line, kept[-1] if kept else None):
            kept.append(line)
        elif not LEANS_BACK.match((original := _copied(draft, line.sentences[0])).text):
            kept.append(original)
    return kept or lines


def _standing_alone(line: Line, last: Line | None) -> Line:
    """An opening such as "However" would set it against a sentence that the source did not."""
    if (opening := _CONNECTIVE.match(line.text)) is None or _follows(line, last):
        return line
    first, space, rest = line.text[opening.end() :].partition(" ")
    text = (first.capitalize() if first.islower() else first) + space + rest
    return Line(text, line.sentences, line.check and line.check | {"text": text})
