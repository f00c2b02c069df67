"""What the steps of summarizing hand to each other."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

from transformers import GenerationConfig

from hf_hiergnn.document.parser import Outline
from hf_hiergnn.explain.excerpt import Excerpt, Reader
from hf_hiergnn.explain.matching import Matcher
from hf_hiergnn.fast.runner import Encoding, Runner
from hf_hiergnn.summarize.brief import Topic
from hf_hiergnn.summarize.generation_options import usual_max_length
from hf_hiergnn.summarize.lengths import Lengths
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.ranking import Ranking

Result = dict[str, Any]
RequestT = TypeVar("RequestT")
SourceT = TypeVar("SourceT")
OutputT = TypeVar("OutputT")


class Summarizer(Protocol[RequestT, SourceT, OutputT]):
    def request(self, options: Options) -> RequestT: ...
    def prepare(self, text: str, request: RequestT) -> SourceT: ...
    def run(self, sources: list[SourceT], request: RequestT) -> list[OutputT]: ...
    def finish(self, source: SourceT, output: OutputT, request: RequestT) -> list[Result]: ...


@dataclass(frozen=True)
class Request:
    """One call's options, settled for a generative model."""

    options: Options
    runner: Runner
    reader: Reader
    config: GenerationConfig
    arguments: dict[str, Any]  # `generate`'s others
    minimum_asked: bool

    @cached_property
    def usual_max_length(self) -> int:
        return usual_max_length(self.runner.model)


@dataclass(frozen=True)
class Part:
    """What the decoder reads in one go."""

    excerpt: Excerpt
    lengths: Lengths
    places: list[int] = field(default_factory=list)  # in a brief, its sentences


@dataclass(frozen=True)
class Source:
    """With no parts and no topics, the text does not touch on the query."""

    outline: Outline
    parts: list[Part]
    ranking: Ranking | None = None
    topics: list[Topic] = field(default_factory=list)  # of a brief


@dataclass
class Written:
    """What the decoder wrote for one part."""

    part: Part
    ids: list[int]
    token_scores: list[float] | None = None
    encoding: Encoding | None = None
    text: str = ""


@dataclass
class Line:
    """A sentence of a summary."""

    text: str
    sentences: list[int]  # its sources, strongest first
    check: Result = field(default_factory=dict)


@dataclass
class Draft:
    """One summary, as the finishing steps shape it."""

    source: Source
    written: list[Written] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    result: Result = field(default_factory=lambda: {"summary_text": ""})

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.source.outline)
