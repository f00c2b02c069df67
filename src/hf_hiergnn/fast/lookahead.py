"""Decoding one document on a CPU, with fewer passes over the weights than there are steps.

A pass spends most of its time reading the weights, so it also takes the prefixes that the next
steps are likely to ask for. A step whose beams were all foreseen needs no pass. Every prefix gets
its true logits, so the search is the same whatever was guessed.
"""

from itertools import islice

import torch
from torch import Tensor

from hf_hiergnn.fast.decoding import Decoding
from hf_hiergnn.fast.guessing import Guesser, Prefix
from hf_hiergnn.fast.history import TreeHistory

# FBGEMM multiplies 14 rows in one reading of the weights with AVX-512, and 6 with AVX2.
_MOST_ROWS = 14 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 12


class Lookahead:
    def __init__(self, decoding: Decoding, guesser: Guesser, max_length: int) -> None:
        self._decoding, self._guesser, self._max_length = decoding, guesser, max_length
        self._history = TreeHistory(decoding.steps.entries)
        self._logits: dict[Prefix, Tensor] = {}

    def step(self, sequences: Tensor) -> Tensor:
        """As `Decoding.step`."""
        beams: list[Prefix] = [tuple(each) for each in sequences[0].tolist()]
        self._guesser.follow(beams)
        if needed := self._unknown(beams):
            self._run(self._with_guesses(needed, len(beams)))
        length = len(beams[0])
        self._logits = {each: row for each, row in self._logits.items() if each[:length] in beams}
        self._history.keep_only(self._logits)
        return torch.stack([self._logits[beam] for beam in beams])

    def _unknown(self, prefixes: list[Prefix]) -> list[Prefix]:
        return [each for each in dict.fromkeys(prefixes) if each not in self._logits]

    def _with_guesses(self, prefixes: list[Prefix], width: int) -> list[Prefix]:
        steps_left = self._max_length - 1 - len(prefixes[0])
        for beams in islice(self._guesser.steps_ahead(width), steps_left):
            guesses = self._unknown(beams)
            if len(prefixes) + len(guesses) > _MOST_ROWS:
                break
            prefixes = prefixes + guesses
        return prefixes

    def _run(self, prefixes: list[Prefix]) -> None:
        self._history.advance(prefixes)
        tokens, places = torch.tensor([(each[-1], len(each) - 1) for each in prefixes]).T
        logits = self._decoding.run(tokens, places, self._history)
        self._logits.update(zip(prefixes, logits, strict=True))
        self._guesser.learn(prefixes, logits)
