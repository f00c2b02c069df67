"""Selecting a given number of sentences, with trigram blocking."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from hf_hiergnn.document.words import unicode_words
from hf_hiergnn.stopping import stopping_between

# What each sentence brings: its words and word pairs, with the chance that a summary has them.
Expectation = Callable[[int], tuple[dict[object, float], int]]

_MOST_CHOSEN_AS_A_SET = 5
_SPARE_CANDIDATES = 5
REFERENCE_WORDS_A_SENTENCE = 16


def trigrams_of(sentence: str) -> set[tuple[str, ...]]:
    """Return a sentence's word trigrams, by which repeats are found."""
    words = unicode_words(sentence)
    return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}


def choose(
    sentences: Sequence[str],
    scores: Sequence[float],
    count: int,
    expectation: Expectation | None = None,
    score_weight: float = 1.0,
) -> list[int]:
    """Return the positions of the `count` best sentences, in order.

    None repeats, and no two share a trigram unless that would leave too few. With
    `expectation` they are chosen as a set, for expected ROUGE plus `score_weight` of their scores.
    """
    ranked = sorted(range(len(sentences)), key=lambda index: -scores[index])
    chosen: list[int] = []
    seen: set[tuple[str, ...]] = set()
    for index in stopping_between(ranked):
        if len(chosen) == count:
            break
        if seen.isdisjoint(trigrams := trigrams_of(sentences[index])):
            chosen.append(index)
            seen |= trigrams
    if len(chosen) < count:
        firsts: dict[str, int] = {}
        for index in [*chosen, *ranked]:
            firsts.setdefault(" ".join(sentences[index].casefold().split()), index)
        return sorted([*firsts.values()][:count])
    if expectation is None or count > _MOST_CHOSEN_AS_A_SET:
        return sorted(chosen)
    candidates = sorted({*chosen, *ranked[: count + _SPARE_CANDIDATES]})
    weighted = [score_weight * score for score in scores]
    return _best_set(sentences, weighted, candidates, count, expectation)


def _best_set(
    sentences: Sequence[str],
    scores: Sequence[float],
    candidates: list[int],
    count: int,
    expectation: Expectation,
) -> list[int]:
    """Find the set with the highest expected ROUGE-1 plus ROUGE-2, counting each word once."""
    chances, lengths = zip(*map(expectation, candidates), strict=True)
    columns = {gram: column for column, gram in enumerate({g: 0 for each in chances for g in each})}
    table = np.zeros((len(candidates), len(columns)))
    for row, each in zip(table, chances, strict=True):
        row[[columns[gram] for gram in each]] = list(each.values())
    trigrams = [trigrams_of(sentences[index]) for index in candidates]
    sets = np.array(
        [
            members
            for members in combinations(range(len(candidates)), count)
            if all(
                trigrams[one].isdisjoint(trigrams[other]) for one, other in combinations(members, 2)
            )
        ]
    )
    words = np.array(lengths)[sets].sum(1) + REFERENCE_WORDS_A_SENTENCE * count
    own_scores = np.array([scores[index] for index in candidates])
    values = 2 * table[sets].max(1, initial=0).sum(1) / words + own_scores[sets].sum(1)
    return [candidates[member] for member in sets[values.argmax()]]
