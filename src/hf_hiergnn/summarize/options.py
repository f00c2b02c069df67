"""Each option, declared once for the pipeline, the flags, the server and a run's journal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, NamedTuple

from hf_hiergnn.document.limits import checked_text

PRECISIONS = ("float32", "bfloat16", "int8")
MAX_COST = 40_000  # of a served request. It admits 64 news stories with the default model.
_LENGTHS = ("words", "num_sentences", "ratio")
_IN_TOKENS = ("min_length", "max_length", "min_new_tokens", "max_new_tokens")


class Declaration(NamedTuple):
    """An option's type, help text and limits."""

    kind: type
    help: str
    least: float | None = None
    most: float | None = None  # that a server takes; of a string, its characters
    choices: tuple[str, ...] | None = None
    serves: Literal["abstractive", "extractive"] | None = None  # None for both
    aliases: tuple[str, ...] = ()


def _option(kind: type, text: str, default: object = None, **more: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(kind, text, **more)})


def _decoding(kind: type, text: str, **more: Any) -> Any:
    return _option(kind, text, serves="abstractive", **more)


@dataclass(frozen=True)
class Options:
    """The options of one call, checked."""

    precision: str | None = _option(str, "default: float32 on a CPU", choices=PRECISIONS)
    truncation: bool = _option(bool, "cut a long text, rather than read it all", False)
    whole_sentences: bool = _option(bool, "drop an unfinished last sentence (default: on)", True)
    words: int | None = _option(int, "the summary's length, for any model", least=1, most=2000)
    query: str | None = _option(str, "a question that steers the summary", most=1000)
    verify: bool = _option(bool, "check each sentence against the text", False)
    cite: bool = _option(bool, "give the file and page of each sentence's source", False)
    explain: bool = _option(bool, "give each sentence's sources", False)
    num_sentences: int | None = _option(
        int, "to extract (default: 3)", least=1, most=1000, serves="extractive"
    )
    ratio: float | None = _option(
        float, "the share of sentences to extract", least=0, most=1, serves="extractive"
    )
    num_beams: int | None = _decoding(int, "number of beams", least=1, most=8)
    min_length: int | None = _decoding(int, "in tokens", least=0, most=1024)
    max_length: int | None = _decoding(
        int,
        "in tokens",
        least=2,
        most=1024,
        aliases=("--val-max-target-length", "--max-target-length"),
    )
    min_new_tokens: int | None = _decoding(
        int, "min_length without the start token", least=0, most=1023
    )
    max_new_tokens: int | None = _decoding(
        int, "max_length without the start token", least=1, most=1023
    )
    length_penalty: float | None = _decoding(
        float, "above 0 favours longer summaries", least=-5, most=5
    )
    no_repeat_ngram_size: int | None = _decoding(
        int, "tokens in a row that may not recur", least=0, most=20
    )
    # The rest are for Python alone.
    on_error: str = "raise"
    stop_sequence: str | None = None
    clean_up_tokenization_spaces: bool = False
    return_text: bool = False
    return_tensors: bool = False
    for_generate: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """Build from keywords. None means the default, and an unknown name goes to `generate`."""
        given = {name: value for name, value in given.items() if value is not None}
        if given.get("truncation") == "do_not_truncate":
            given["truncation"] = False
        own = {each.name: given.pop(each.name) for each in fields(cls) if each.name in given}
        decoding = {name: own[name] for name in DECODING if name in own}
        return cls(**own, for_generate=given | decoding)

    def __post_init__(self) -> None:
        for name, (kind, _, least, _, choices, *_) in DECLARED.items():
            if (value := getattr(self, name)) is None:
                continue
            if choices and value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
            if kind is int and not (isinstance(value, Integral) and int(value) >= (least or 0)):
                raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
        if self.ratio is not None and not 0 < self.ratio <= 1:
            raise ValueError(f"ratio must be above 0 and at most 1, not {self.ratio!r}.")
        if len(lengths := [name for name in _LENGTHS if getattr(self, name)]) > 1:
            raise ValueError(f"Give {lengths[0]} or {lengths[1]}, not both.")
        if self.words and (tokens := [name for name in _IN_TOKENS if name in self.for_generate]):
            raise ValueError(f"Give words or {tokens[0]}, not both.")
        if self.query is not None and not (isinstance(self.query, str) and self.query.strip()):
            raise ValueError(f"query must be a question in words, not {self.query!r}.")
        if self.query is not None:
            checked_text(self.query, "query")
        if self.truncation and (
            whole := [name for name in ("words", "query") if getattr(self, name)]
        ):
            raise ValueError(f"{whole[0]} draws on the whole text, so it takes no truncation.")
        if self.on_error not in ("raise", "return"):
            raise ValueError(f"on_error must be raise or return, not {self.on_error!r}.")

    def given_for(self, kind: str) -> list[str]:
        """List the options that are set, and that only this kind of model takes."""
        own = (name for name, each in DECLARED.items() if each.serves == kind)
        return [name for name in own if getattr(self, name) is not None]


DECLARED: dict[str, Declaration] = {
    each.name: each.metadata["declaration"] for each in fields(Options) if each.metadata
}
DECODING = {name: each.kind for name, each in DECLARED.items() if each.serves == "abstractive"}


def overridden(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Merge options over defaults. A given length replaces the default lengths in any unit."""
    rivals = [
        _IN_TOKENS[::2],
        _IN_TOKENS[1::2],
        _LENGTHS,
        *(("words", each) for each in _IN_TOKENS),
    ]
    replaced = {
        name
        for names in rivals
        if any(given.get(each) is not None for each in names)
        for name in names
    }
    kept = {name: value for name, value in defaults.items() if name not in replaced}
    return kept | dict(given)
