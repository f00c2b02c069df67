"""Filling in a result, for extractive and abstractive models alike."""

from collections.abc import Iterable
from typing import Any

from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.explain.sources import sentence_entries
from hf_hiergnn.explain.support import check
from hf_hiergnn.models.vocabulary import Vocabulary
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.query import UNTOUCHED
from hf_hiergnn.summarize.records import Draft, Line, Result
from hf_hiergnn.summarize.scripts import is_foreign

_FOREIGN = "Most of the text is not in the script of the model's language, so do not trust this."


def _joined(lines: Iterable[Line]) -> str:
    """A list's item has no full stop to keep it apart from the next sentence."""
    return "".join(
        each.text + (" " if ends_a_sentence(each.text) else "\n\n") for each in lines
    ).rstrip()


def add_text(draft: Draft) -> None:
    """From the lines, which are in their sources' order."""
    draft.result["summary_text"] = _joined(draft.lines)
    sentences, sections = draft.source.outline.sentences, list[Result]()
    for heading, start, end, _ in draft.source.topics:
        if own := [
            each for each in draft.lines if start <= sentences[each.sentences[0]].start < end
        ]:
            sections.append(
                {"heading": heading, "summary_text": _joined(own), "start": start, "end": end}
            )
    if sections:
        text = "\n\n".join(each["summary_text"] for each in sections)
        draft.result |= {"summary_text": text, "sections": sections}


def scores_by_sentence(draft: Draft) -> list[float]:
    """What is no body text scores 0."""
    outline, ranking = draft.source.outline, draft.source.ranking
    scores = dict(zip(outline.body, ranking.scores if ranking else (), strict=False))
    return [scores.get(index, 0.0) for index in range(len(outline.sentences))]


def add_sentences(draft: Draft, **columns: list[Any]) -> None:
    draft.result["sentences"] = sentence_entries(draft.source.outline, **columns)


def add_sources(draft: Draft, options: Options) -> None:
    if not (options.explain or options.verify):
        return
    for line in draft.lines if options.verify else ():
        # Attention shows where the model looked, which need not be the best evidence.
        known = None if draft.written and not draft.source.topics else line.sentences
        line.check = line.check or check(draft.matcher, line.text, known)
    draft.result["sources"] = [
        {"text": line.text}
        | ({"sentences": line.sentences} if options.explain else {})
        | line.check
        for line in draft.lines
    ]


def add_warnings(draft: Draft, vocabulary: Vocabulary) -> None:
    source = draft.source
    untouched = not (source.parts or source.ranking)
    said = [UNTOUCHED] * untouched + [_FOREIGN] * is_foreign(source.outline.text, vocabulary)
    if said := said + ([draft.result["warning"]] if "warning" in draft.result else []):
        draft.result["warning"] = " ".join(said)
