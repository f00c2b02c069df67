"""How long each summary may be, and how it ends."""

import re
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor

from hf_hiergnn.document.sentences import ends_a_sentence, sentence_spans


class Lengths(NamedTuple):
    """A summary's least and greatest length in tokens, counted as `generate` counts them."""

    least: int
    most: int


class LengthsByDocument(LogitsProcessor):
    """Holds each document of a batch to its own lengths, since `generate` takes only one pair."""

    def __init__(
        self, lengths: list[Lengths], config: GenerationConfig, device: torch.device
    ) -> None:
        self.least, self.most = torch.tensor(lengths, device=device).T[..., None, None]
        self.capped = self.most != config.max_length
        self.ends = torch.tensor(config.eos_token_id, device=device).flatten()

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        length = input_ids.shape[1]
        by_document = scores.view(len(self.least), -1, scores.shape[-1])
        must_end = self.capped & (length >= self.most - 1)
        ends = by_document[..., self.ends].masked_fill(length < self.least, -torch.inf)
        by_document = by_document.masked_fill(must_end, -torch.inf)
        by_document[..., self.ends] = ends.masked_fill(must_end, 0)
        return by_document.view(scores.shape)


def without_unfinished_sentence(text: str, source: str) -> str:
    """Cut a text back to its last whole sentence, or to nothing if it has none."""
    # Only with a word after it does "Dr." show that it ends no sentence.
    ends = [end for _, end in sentence_spans(text.rstrip() + " Smith")[:-1]]
    if (
        ends
        and ends[-1] == len(text.rstrip())
        and _may_be_split(text, source, r"\W*(?:$|\s+[^a-z\d\s])")
    ):
        ends.pop()
    return text[: max((end for end in ends if ends_a_sentence(text[:end])), default=0)]


def without_split_word(text: str, source: str) -> str:
    """Remove a last word that a length limit may have split, as "2." from "2.3"."""
    split = _may_be_split(text, source, r"(?![.,:]?\w)")
    return text.rstrip().rpartition(" ")[0] or text if split else text


def _may_be_split(text: str, source: str, then: str) -> bool:
    """Tell if a text ends in a number or an abbreviation that the source does not show whole."""
    if not re.search(r"(\d[.,:]?|\b[A-Z]\w{0,3}\.|\w\.\w\.?)$", text.rstrip()):
        return False
    last_words = r"\s+".join(map(re.escape, text.split()[-2:]))
    return not re.search(rf"(?<!\w){last_words}(?!\w){then}", source)


def up_to_stop(ids: list[int], stop: str, decode: Callable[[list[int]], str]) -> list[int]:
    """Return the tokens up to and including the one that completes the stop sequence."""
    return ids[: bisect_left(range(len(ids)), True, key=lambda count: stop in decode(ids[:count]))]
