"""Decoding one document on a CPU, with fewer passes over the weights than there are steps.

A pass spends most of its time reading the weights, so it also takes the prefixes that the next
steps are likely to ask for. A step whose beams were all foreseen needs no pass. Every prefix gets
its true logits, so the search is the same whatever was guessed.
"""

from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor

from hf_hiergnn.fast.cache import Prefix, TreeCache
from hf_hiergnn.fast.decoding import Decoding
from hf_hiergnn.fast.kernels import fast_topk

# How often a summary goes on as an earlier text did, by the number of tokens that they share.
# Counted on bart-large-cnn's beams over CNN/DailyMail validation stories.
_CHANCE_BY_MATCH = {6: 0.9, 4: 0.8, 3: 0.73, 2: 0.57, 1: 0.4}
_CHANCE_WITH_LOGITS = 0.95  # A logits processor may still forbid the token.
_TYPICAL_LOG_PROBABILITY = -0.3
_LEAST_CHANCE = 0.04
_CHOICES = 8
# FBGEMM multiplies 14 rows in one reading of the weights with AVX-512, and 6 with AVX2.
_MOST_ROWS = 14 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 12


class Drafter:
    """Plays beam search ahead: on logits where they are known, and else by copying."""

    def __init__(self, source: list[int], ends: set[int]) -> None:
        self._ends = ends
        self._choices: dict[Prefix, dict[int, float]] = {}
        self._beams: dict[Prefix, float] = {}
        self._followers = {
            tuple(source[at - size : at]): source[at]
            for size in _CHANCE_BY_MATCH
            for at in reversed(range(size, len(source)))
        }

    def learn(self, prefixes: list[Prefix], logits: Tensor) -> None:
        values, tokens = fast_topk(logits, min(_CHOICES, logits.shape[1]))
        rows = zip(prefixes, tokens.tolist(), values.log_softmax(-1).tolist(), strict=True)
        self._choices |= {prefix: dict(zip(*best, strict=True)) for prefix, *best in rows}

    def follow(self, beams: list[Prefix]) -> None:
        """Add the beams' tokens to those that drafts come from, since beams repeat each other."""
        for beam in self._beams:
            likeliest = next(iter(self._choices[beam]))
            self._followers |= {beam[-size:]: likeliest for size in _CHANCE_BY_MATCH}
        self._beams = {beam: self._score(beam) for beam in beams}
        self._choices = {
            prefix: choices
            for prefix, choices in self._choices.items()
            if len(prefix) >= len(beams[0])
        }

    def steps_ahead(self, width: int) -> Iterator[list[Prefix]]:
        """Yield the likely beams of each coming step, while all so far may well be right."""
        beams, chance = self._beams, 1.0
        while True:
            candidates = [
                (score + log_probability, (*beam, token), its_chance)
                for beam, score in beams.items()
                for token, log_probability, its_chance in self._continuations(beam)
                if token not in self._ends
            ]
            best = sorted(candidates, reverse=True)[:width]
            for *_, its_chance in best:
                chance *= its_chance
            if len(best) < width or chance < _LEAST_CHANCE:
                return
            beams = {prefix: score for score, prefix, _ in best}
            yield list(beams)

    def _score(self, beam: Prefix) -> float:
        if (parent := beam[:-1]) not in self._beams:
            return 0.0
        choices = self._choices[parent]
        return self._beams[parent] + choices.get(beam[-1], min(choices.values()))

    def _continuations(self, prefix: Prefix) -> list[tuple[int, float, float]]:
        if choices := self._choices.get(prefix):
            return [(*choice, _CHANCE_WITH_LOGITS) for choice in choices.items()]
        for size, chance in _CHANCE_BY_MATCH.items():
            if (token := self._followers.get(prefix[-size:])) is not None:
                return [(token, _TYPICAL_LOG_PROBABILITY, chance)]
        return []


class SpeculativeDecoding:
    """Decodes drafted prefixes along with the real ones, and keeps their logits for later."""

    def __init__(self, decoding: Decoding, drafter: Drafter, max_length: int) -> None:
        self._decoding, self._drafter, self._max_length = decoding, drafter, max_length
        self._history = TreeCache(decoding.steps)
        self._logits: dict[Prefix, Tensor] = {}

    def step(self, sequences: Tensor) -> Tensor:
        """Return the next logits as `Decoding.step` does, with no pass if all were drafted."""
        beams: list[Prefix] = [tuple(each) for each in sequences[0].tolist()]
        self._drafter.follow(beams)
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
        for beams in islice(self._drafter.steps_ahead(width), steps_left):
            guesses = self._unknown(beams)
            if len(prefixes) + len(guesses) > _MOST_ROWS:
                break
            prefixes = prefixes + guesses
        return prefixes

    def _run(self, prefixes: list[Prefix]) -> None:
        self._history.advance(prefixes)
        tokens, positions = torch.tensor([(each[-1], len(each) - 1) for each in prefixes]).T
        logits = self._decoding.run(tokens, positions, self._history)
        self._logits.update(zip(prefixes, logits, strict=True))
        self._drafter.learn(prefixes, logits)
