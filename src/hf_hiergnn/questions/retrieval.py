"""The first pass over a text: each sentence's relevance by BM25 and by sentence vectors."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_hiergnn.document.record import Role
from hf_hiergnn.document.tables import table_rows
from hf_hiergnn.document.words import WORD, content_stems, count_words
from hf_hiergnn.questions.wording import terms_of
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.stopping import stopping_between

Embed = Callable[[list[str]], NDArray[np.float32]]  # to vectors of unit length

# BM25's usual value. Its penalty on length is left out, since long sentences hold more answers.
_K1 = 1.2
# These were chosen on validation questions.
_BM25_WEIGHT, _HEADING_WEIGHT, _PREVIOUS_WEIGHT, _REACH_WORDS = 4, 0.5, 0.3, 200


class Relevance(NamedTuple):
    """How each of an index's sentences bears on a query. Scores are in standard deviations."""

    own: NDArray
    around: NDArray  # of the stretch of text in which it stands
    similarity: float | None  # the highest cosine, if there are vectors
    absent: list[str]  # the query's terms that the text lacks, as they were typed
    known_terms: float  # the share of its terms that the text has


class Index:
    """All that a question needs of one text, so that a second question encodes nothing again.

    Args:
        ranking: The text's ranking with no question in view.
        embed: What made the ranking's vectors. With None, BM25 ranks alone.
    """

    def __init__(self, ranking: Ranking, embed: Embed | None) -> None:
        self.ranking, self._embed, document = ranking, embed, ranking.document
        self.rows = table_rows(document)
        asides = {
            index
            for index, each in enumerate(document.sentences)
            if each.role in (Role.CAPTION, Role.FOOTNOTE)
        }
        self.sentences = sorted({*document.body, *self.rows, *asides})
        self.texts = [
            self.rows[index].text if index in self.rows else " ".join(document.quote(index).split())
            for index in stopping_between(self.sentences)
        ]
        self._stems = [Counter(content_stems(text)) for text in stopping_between(self.texts)]
        self._all_stems = set(content_stems(document.text))
        headings = [set(content_stems(each.heading or "")) for each in document.sections]
        self._headings = [headings[document.sentences[at].section] for at in self.sentences]
        self._words = np.array([count_words(text) for text in self.texts])
        self._vectors = None if embed is None else self._with_asides(embed)

    def _with_asides(self, embed: Embed) -> NDArray[np.float32]:
        """Add to the body's vectors those of captions, footnotes and the words of table rows."""
        assert self.ranking.vectors is not None
        vectors = self.ranking.vectors[self.sentences]
        lacking = {
            at: self.rows[index].words if index in self.rows else self.texts[at]
            for at, index in enumerate(self.sentences)
            if index not in self.ranking.scores
        }
        if texts := sorted(set(filter(None, lacking.values()))):
            known = dict(zip(texts, embed(texts), strict=True))
            for at, text in lacking.items():
                vectors[at] = known.get(text, 0)
        return vectors

    def relevance(self, query: str) -> Relevance:
        """Score every sentence for a query."""
        terms = terms_of(query)
        bm25 = self._bm25(terms)
        lacking = set(terms) - self._all_stems
        typed = {stem: word for word in WORD.findall(query) for stem in content_stems(word)}
        absent = [word for stem, word in typed.items() if stem in lacking]
        known = 1 - len(lacking) / max(len(terms), 1)
        by_words = _standardized(bm25)
        if self._embed is None or self._vectors is None:
            return Relevance(by_words, self._around(by_words), None, absent, known)
        cosines = self._vectors @ self._embed([query])[0]
        alike = _standardized(cosines + _PREVIOUS_WEIGHT * _previous(cosines, cosines.mean()))
        own = alike + _BM25_WEIGHT * bm25
        return Relevance(own, self._around(alike + by_words), float(cosines.max()), absent, known)

    def _bm25(self, terms: list[str]) -> NDArray:
        """Return each sentence's BM25, scaled so that having every term once scores 1.

        Terms that the text lacks count in that scale. So words decide where the asker uses the
        text's own, and vectors decide where the asker does not.
        """
        counts = np.array(
            [[stems[term] for term in terms] for stems in stopping_between(self._stems)],
            dtype=float,
        )
        headed = np.array([[term in stems for term in terms] for stems in self._headings])
        holders = (counts > 0).sum(0)
        rarity = np.log(1 + (len(counts) - holders + 0.5) / (holders + 0.5))
        counts += _HEADING_WEIGHT * headed + _PREVIOUS_WEIGHT * _previous(counts, 0)
        return counts * (_K1 + 1) / (counts + _K1) @ (rarity / rarity.sum())

    def _around(self, scores: NDArray) -> NDArray:
        """Sum the scores around each sentence, fading with the words between them."""
        middles = np.cumsum(self._words) - self._words / 2
        fading = np.exp(-np.diff(middles) / min(_REACH_WORDS, self._words.sum() / 12))
        values = scores.clip(0) * self._words
        forwards, backwards = values.copy(), values.copy()
        for at, share in enumerate(fading):
            forwards[at + 1] += share * forwards[at]
            backwards[-at - 2] += fading[-at - 1] * backwards[-at - 1]
        return _standardized(forwards + backwards - values)


def _previous(values: NDArray, first: float) -> NDArray:
    """Return the values of the sentence before each, which often names what "it" or "they" is."""
    return np.insert(values[:-1], 0, first, axis=0)


def _standardized(values: NDArray) -> NDArray:
    return (values - values.mean()) / max(values.std(), 1e-6)
