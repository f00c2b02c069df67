"""Each option, declared once for the pipeline, the flags and a run's journal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, NamedTuple

PRECISIONS = ("float32", "bfloat16", "int8")


class Declaration(NamedTuple):
    kind: type
    help: str
    least: float | None = None
    choices: tuple[str, ...] | None = None
    serves: Literal["abstractive", "extractive"] | None = None  # None for both
    aliases: tuple[str, ...] = ()


def _option(kind: type, text: str, default: object = None, **more: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(kind, text, **more)})


def _decoding(kind: type, text: str, **more: Any) -> Any:
    return _option(kind, text, serves="abstractive", **more)


@dataclass(frozen=True)
class Options:
    precision: str | None = _option(str, "default: float32 on a CPU", choices=PRECISIONS)
    truncation: bool = _option(bool, "cut a long text, rather than read it all", False)
    whole_sentences: bool = _option(bool, "drop an unfinished last sentence (default: on)", True)
    num_sentences: int | None = _option(
        int, "to extract (default: 3)", least=1, serves="extractive"
    )
    ratio: float | None = _option(float, "the share of sentences to extract", serves="extractive")
    num_beams: int | None = _decoding(int, "of the search", least=1)
    min_length: int | None = _decoding(int, "in tokens", least=0)
    max_length: int | None = _decoding(
        int, "in tokens", least=2, aliases=("--val-max-target-length", "--max-target-length")
    )
    min_new_tokens: int | None = _decoding(int, "min_length without the start token", least=0)
    max_new_tokens: int | None = _decoding(int, "max_length without the start token", least=1)
    length_penalty: float | None = _decoding(float, "above 0 favours longer summaries")
    no_repeat_ngram_size: int | None = _decoding(int, "tokens in a row that may not recur", least=0)
    # The rest are for Python alone.
    explain: bool = False
    stop_sequence: str | None = None
    clean_up_tokenization_spaces: bool = False
    return_text: bool = False
    return_tensors: bool = False
    for_generate: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """None stands for the default. A name that is not ours goes to `generate`."""
        given = {name: value for name, value in given.items() if value is not None}
        if given.get("truncation") == "do_not_truncate":
            given["truncation"] = False
        own = {each.name: given.pop(each.name) for each in fields(cls) if each.name in given}
        decoding = {name: own[name] for name in DECODING if name in own}
        return cls(**own, for_generate=given | decoding)

    def __post_init__(self) -> None:
        for name, (kind, _, least, choices, *_) in DECLARED.items():
            if (value := getattr(self, name)) is None:
                continue
            if choices and value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
            if kind is int and not (isinstance(value, Integral) and int(value) >= (least or 0)):
                raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
        if self.ratio is not None and not 0 < self.ratio <= 1:
            raise ValueError(f"ratio must be above 0 and at most 1, not {self.ratio!r}.")
        if self.num_sentences and self.ratio:
            raise ValueError("Give num_sentences or ratio, not both.")

    def given_for(self, kind: str) -> list[str]:
        """The options that are set, and that only this kind of model takes."""
        own = (name for name, each in DECLARED.items() if each.serves == kind)
        return [name for name in own if getattr(self, name) is not None]


DECLARED: dict[str, Declaration] = {
    each.name: each.metadata["declaration"] for each in fields(Options) if each.metadata
}
DECODING = {name: each.kind for name, each in DECLARED.items() if each.serves == "abstractive"}
