"""The record of a finished summary, and the result that a caller gets from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch

from hf_hiergnn.document.record import Document, Sentence
from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.graph.parents import Parent
from hf_hiergnn.questions.reading import Answer
from hf_hiergnn.results import (
    AnswerSpan,
    Citation,
    ScoredSentence,
    SourcedSentence,
    SummaryResult,
    SummarySection,
    Support,
)
from hf_hiergnn.selection.topics import Topic
from hf_hiergnn.stopping import stopping_between
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.support.check import check
from hf_hiergnn.support.matching import Matcher


@dataclass
class SummarySentence:
    """A sentence of a summary, with the indices of the document's sentences that it came from."""

    text: str
    sources: list[int]  # strongest first
    repeats: list[int] = field(default_factory=list)  # other places that say the same
    attended: dict[int, float] | None = None  # shares of the decoder's attention, to explain
    support: Support | None = None


@dataclass
class Summary:
    """What a summarizer made of one document."""

    document: Document
    sentences: list[SummarySentence] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)  # of a brief
    lead: int = 0  # how many of a brief's sentences, at its start, are the main points
    written: str | None = None  # the decoder's own text, where it wrote all in one pass
    scores: dict[int, float] = field(default_factory=dict)  # of the document's sentences
    parents: Sequence[Parent | None] | None = None  # None for an extract; Nones with no tree
    answer: Answer | None = None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.document)

    def result(self, options: Options, device: torch.device) -> SummaryResult:
        """Return the summary as the pipeline gives it, checked on `device` if the options ask."""
        result: SummaryResult = {"summary_text": self.written or _joined(self.sentences)}
        groups = self._by_topic()
        if groups:
            result["sections"] = [_section(*group) for group in groups]
            if self.lead:
                result["sections"][0]["is_lead"] = True
            result["summary_text"] = "\n\n".join(s["summary_text"] for s in result["sections"])
        if options.query:
            result["answer"] = self.answer and self._answer_span(self.answer, options)
        if options.explain:
            result["sentences"] = self._scored_sentences()
        if options.explain or options.cite or options.verify:
            if options.verify:
                check_sentences(self.matcher, self.sentences, device)
            result["sources"] = [
                self._sourced(each, options) for each in stopping_between(self.sentences)
            ]
        if options.explain or options.cite:
            numbers = (number for number, (_, own) in enumerate(groups) for _ in own)
            for source, number in zip(result["sources"], numbers, strict=False):
                source["section"] = number
            first, *others = self.document.files
            if first.name is not None:
                result["title"] = f"{1 + len(others)} documents" if others else first.name
            if options.query:
                result["query"] = options.query
        if warning := " ".join(filter(None, [self.document.warning, *self.warnings])):
            result["warning"] = warning
        return result

    def _answer_span(self, answer: Answer, options: Options) -> AnswerSpan:
        start, end = answer.span
        text = self.document.text[start:end]
        span = AnswerSpan(text=text, start=start, end=end, score=answer.score)
        if options.explain or options.cite:
            span["cites"] = [_citation(self.document.sentences[answer.sentence])]
        return span

    def _by_topic(self) -> list[tuple[Topic, list[SummarySentence]]]:
        """Group a brief's sentences: its lead, and then those of each topic."""
        groups: list[list[SummarySentence]] = [[] for _ in self.topics]
        for sentence in self.sentences[self.lead :] if groups else ():
            start = self.document.sentences[sentence.sources[0]].start
            groups[sum(topic.start <= start for topic in self.topics[1:])].append(sentence)
        lead = Topic(None, 0, len(self.document.text), []), self.sentences[: self.lead]
        return [each for each in (lead, *zip(self.topics, groups, strict=True)) if each[1]]

    def _sourced(self, sentence: SummarySentence, options: Options) -> SourcedSentence:
        entry: SourcedSentence = {"text": sentence.text}
        if options.explain:
            entry["sentences"] = list(sentence.attended or sentence.sources)
            if sentence.attended:
                entry["attention"] = list(sentence.attended.values())
        if options.explain or options.cite:
            indices = [*sentence.sources, *sentence.repeats]
            cites = [_citation(self.document.sentences[index]) for index in indices]
            entry["cites"] = [each for at, each in enumerate(cites) if each not in cites[:at]]
        if sentence.support is not None:
            entry = {**entry, **sentence.support, "text": sentence.text}
        return entry

    def _scored_sentences(self) -> list[ScoredSentence]:
        document, entries = self.document, []
        selected = {index for sentence in self.sentences for index in sentence.sources}
        for index, sentence in enumerate(stopping_between(document.sentences)):
            entry: ScoredSentence = {
                "text": document.text_of(index),
                "start": sentence.start,
                "end": sentence.end,
                "score": self.scores.get(index, 0.0),
                "section": document.sections[sentence.section].heading,
                "depth": len(document.section_path(sentence.section)),
                "paragraph": sentence.paragraph + 1,
                "file": sentence.file.name,
                "page": sentence.page,
                "last_page": sentence.last_page if sentence.file.has_pages else None,
                "role": sentence.role,
            }
            if self.parents is None:
                entry["selected"] = index in selected
            elif (parent := self.parents[index]) is None:
                entry["parent"] = None
            else:
                entry["parent"], entry["parent_probability"] = parent.sentence, parent.probability
                entry["likely_parents"] = [
                    {"sentence": other, "probability": chance} for other, chance in parent.likely
                ]
            entries.append(entry)
        return entries


def check_sentences(
    matcher: Matcher, sentences: Iterable[SummarySentence], device: torch.device
) -> None:
    """Give each sentence that has not been checked its `support`, all in one batch."""
    unchecked = [each for each in sentences if each.support is None]
    supports = check(matcher, [(each.text, each.sources) for each in unchecked], device)
    for sentence, support in zip(unchecked, supports, strict=True):
        sentence.support = support


def joined_sentences(texts: Iterable[str]) -> str:
    """Join sentences with spaces, or with a blank line after one that has no full stop."""
    return "".join(each + (" " if ends_a_sentence(each) else "\n\n") for each in texts).rstrip()


def _joined(sentences: Iterable[SummarySentence]) -> str:
    return joined_sentences(each.text for each in sentences)


def _section(topic: Topic, sentences: list[SummarySentence]) -> SummarySection:
    return SummarySection(
        heading=topic.heading, summary_text=_joined(sentences), start=topic.start, end=topic.end
    )


def _citation(sentence: Sentence) -> Citation:
    file = sentence.file
    citation = Citation(file=file.name, page=sentence.page if file.has_pages else None)
    if sentence.last_page > sentence.page:
        citation["last_page"] = sentence.last_page
    if file.name is None and not file.has_pages:
        citation["paragraph"] = sentence.paragraph + 1
    return citation
