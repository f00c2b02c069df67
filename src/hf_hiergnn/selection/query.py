"""Steering a ranking towards a question."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hf_hiergnn.document.words import content_stems
from hf_hiergnn.selection.ranking import Ranking

UNTOUCHED = "The text does not touch on the query, or not in words like its own."

_ASKING = (
    "summarize summarise summary describe explain tell give discuss discussion talk say said think "
    "thought mention regarding concerning text document report paper article meeting please main"
)
# These were chosen on QMSum's validation meetings.
_REACH_WORDS = 250
_OWN_WEIGHT, _IMPORTANCE_POWER = 0.5, 0.1
_LEAST_SHARE_OF_TERMS = 0.5
# The more sentences there are, the more like the query one of them is by chance.
_LEAST_SIMILARITY, _MORE_BY_CHANCE = 0.26, 0.013
_LEAST_SHARE_OF_BEST = 0.15


def steered(ranking: Ranking, query: str, similarity_weight: float = 0.0) -> Ranking | None:
    """Rescore a ranking by relevance to the query. Return None if the text does not touch on it."""
    document = ranking.document
    terms = sorted(set(content_stems(query)) - set(content_stems(_ASKING)))
    if not terms:
        return ranking  # It asks for a summary, and of nothing in particular.
    headings = [set(content_stems(each.heading or "")) for each in document.sections]
    stems = [
        {*content_stems(document.quote(index)), *headings[document.sentences[index].section]}
        for index in document.body
    ]
    has = np.array([[term in each for term in terms] for each in stems], dtype=float)
    similarity = np.array(ranking.similarity or [0.0])
    least_similarity = _LEAST_SIMILARITY + _MORE_BY_CHANCE * np.log(len(has))
    if has.any(0).mean() < _LEAST_SHARE_OF_TERMS and similarity.max() < least_similarity:
        return None

    words = np.array([ranking.words(index) for index in document.body])
    weights = has * np.log(1 + len(has) / (1 + has.sum(0))) ** 2
    around = _scaled(np.sqrt(_smoothed(weights, words, _REACH_WORDS)) @ np.sqrt(weights.max(0)))
    own = _scaled(weights.sum(1))
    relevance = around**2
    if ranking.similarity:
        alike = _scaled((similarity - np.median(similarity)).clip(0))
        nearby = _scaled(_smoothed((alike * words)[:, None], words, _REACH_WORDS)[:, 0])
        relevance += similarity_weight * nearby**2
        own = np.maximum(own, alike**2)
    importance = _scaled(np.array(list(ranking.scores.values())))
    scores = _scaled(relevance * (1 + _OWN_WEIGHT * own) * importance**_IMPORTANCE_POWER)
    new = Ranking.of(document, scores.tolist())
    relevant = [index for index in new.candidates if new.scores[index] >= _LEAST_SHARE_OF_BEST]
    return replace(new, candidates=relevant or new.candidates, vectors=ranking.vectors)


def _scaled(values: NDArray) -> NDArray:
    return values / max(values.max(), 1e-9)


def _smoothed(values: NDArray, words: NDArray, reach: float) -> NDArray:
    """Add to each sentence the others' values, which fade with the words between them."""
    middles = np.cumsum(words) - words / 2
    fading = np.exp(-np.diff(middles) / min(reach, words.sum() / 12))
    forwards, backwards = values.copy(), values.copy()
    for at, share in enumerate(fading):
        forwards[at + 1] += share * forwards[at]
        backwards[-at - 2] += fading[-at - 1] * backwards[-at - 1]
    return forwards + backwards - values
