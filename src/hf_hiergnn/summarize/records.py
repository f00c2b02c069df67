"""What the steps of summarizing hand to each other."""

from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from transformers import GenerationConfig

from hf_hiergnn.fast.runner import Runner
from hf_hiergnn.sentences.excerpt import Excerpt, Reader
from hf_hiergnn.summarize.lengths import Lengths
from hf_hiergnn.summarize.options import Options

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


@dataclass(frozen=True)
class Source:
    excerpt: Excerpt
    lengths: Lengths


@dataclass
class Draft:
    """One summary, as the finishing steps shape it."""

    source: Source
    ids: list[int]
    text: str = ""
    details: Result = field(default_factory=dict)
