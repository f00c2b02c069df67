"""Whether a summary states the facts that a reader would most mind missing."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import regex

from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.document.words import FUNCTION_WORDS, unicode_words
from hf_hiergnn.evaluation.rouge import RowScores

Fact = Sequence[str]  # wordings, any one of which states it
_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_LEAST_SHARE, _LETTERS_COMPARED = 0.7, 6


def key_facts_by_row(summaries: Sequence[str], facts: Sequence[Sequence[Fact]]) -> RowScores:
    """Give each row the percentage of its facts that are stated, and 100 if its first one is."""
    stated = [
        [states(summary, fact) for fact in own]
        for summary, own in zip(summaries, facts, strict=True)
    ]
    return {
        "key_facts": np.array([100 * fmean(row) for row in stated]),
        "first_fact": np.array([100.0 * row[0] for row in stated]),
    }


def states(summary: str, fact: Fact) -> bool:
    """Tell whether one sentence has all the numbers, and most of the terms, of a fact's wording."""
    return any(fact_numbers(split_sentences(summary), [fact]))


def fact_numbers(sentences: Sequence[str], facts: Sequence[Fact]) -> list[int]:
    """Give each sentence the number, from 1, of the first fact that it states, or else 0."""
    wordings = [
        (number, _terms(wording), set(_NUMBER.findall(wording)))
        for number, fact in enumerate(facts, start=1)
        for wording in fact
    ]

    def first_stated(said: set[str]) -> int:
        for number, wanted, figures in wordings:
            if figures <= said and len(wanted & said) >= max(_LEAST_SHARE * len(wanted), 1):
                return number
        return 0

    return [first_stated(_terms(sentence)) for sentence in sentences]


def _terms(text: str) -> set[str]:
    """Return a text's numbers, and the first letters of its content words."""
    words = set(unicode_words(_NUMBER.sub(" ", text))) - FUNCTION_WORDS
    return {word[:_LETTERS_COMPARED] for word in words} | set(_NUMBER.findall(text))
