"""Choosing what the decoder reads of a text."""

import threading
import warnings
from collections.abc import Iterable

from transformers import PreTrainedModel

from hf_hiergnn.catalog import BUNDLES, BundledName
from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.document.parser import Outline
from hf_hiergnn.errors import describe
from hf_hiergnn.explain.excerpt import Excerpt, Reader
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.summarize.budget import Budget
from hf_hiergnn.summarize.generation_options import task_settings, usual_max_length
from hf_hiergnn.summarize.query import steered
from hf_hiergnn.summarize.ranking import GraphRanker, Ranking
from hf_hiergnn.summarize.word_rule import rank_by_words

# A decoder favours the start of what it reads, so the longer the text, the fewer tokens it gets.
_LEAST_SHARE_BY_RULE, _LEAST_SHARE_BY_GRAPH, _TOKENS_FOR_EACH_WRITTEN = 0.4, 0.2, 1.5
TOKENS_A_WORD = 1.3
_LOADING = threading.Lock()


class Excerpts:
    """A model names the graph that ranks for it in its task settings, as `ranker`."""

    def __init__(self, reader: Reader, model: PreTrainedModel) -> None:
        self.reader, self._model = reader, model
        self._ranker_name = task_settings(model).get("ranker")
        self._ranker: GraphRanker | None = None

    @property
    def fingerprint(self) -> list[object]:
        return [self._ranker_name, usual_max_length(self._model)]

    def ranker(self) -> GraphRanker | None:
        with _LOADING:
            if self._ranker is None and self._ranker_name:
                try:
                    name = self._ranker_name
                    loaded = load(BundledName(name) if name in BUNDLES else name)
                except OSError as error:
                    warnings.warn(
                        f"{self._ranker_name} cannot be loaded, so word counts choose the key "
                        f"sentences. {describe(error)[:200]}",
                        stacklevel=1,
                    )
                    self._ranker_name = None
                else:
                    self._ranker = GraphRanker(
                        loaded.model.to(self._model.device), loaded.preprocessor()
                    )
        return self._ranker

    def rank(
        self, outline: Outline, query: str | None = None, precision: str | None = None
    ) -> Ranking | None:
        """None where the text does not touch on the query."""
        if (ranker := self.ranker()) is None:
            return steered(rank_by_words(outline), query) if query else rank_by_words(outline)
        precision = resolve_precision(None if precision == "int8" else precision, ranker.model)
        [ranking] = ranker.rank([ranker.tokenize(outline)], precision, query)
        return steered(ranking, query, ranker.model.config.query_similarity) if query else ranking

    def body(self, outline: Outline) -> Excerpt:
        if len(outline.body) == len(outline.sentences):
            return self.reader.whole(outline.text)
        return self.reader.excerpt(outline.text, list(map(outline.span, outline.body)))

    def passage(self, outline: Outline, places: Iterable[int]) -> Excerpt:
        """A sentence from within a turn brings its speaker's name."""
        spans, last = [], None
        for index in (outline.body[at] for at in places):
            if (label := outline.label(index)) and last != index - 1:
                spans.append(label)
            spans.append(outline.span(last := index))
        return self.reader.excerpt(outline.text, spans, self.reader.limit)

    def of(
        self, outline: Outline, summary_tokens: int | None = None, precision: str | None = None
    ) -> Excerpt:
        """The body where it fits, and else its key sentences, in their order."""
        body, limit = self.body(outline), self.reader.limit
        if len(body.ids) <= limit:
            return body
        ranking = self.rank(outline, None, precision)
        assert ranking is not None
        least = _LEAST_SHARE_BY_RULE if ranking.rates is None else _LEAST_SHARE_BY_GRAPH
        written = _TOKENS_FOR_EACH_WRITTEN * (summary_tokens or usual_max_length(self._model))
        return self.key(ranking, max(limit * max(limit / len(body.ids), least), written))

    def key(self, ranking: Ranking, tokens: float) -> Excerpt:
        encode, tokens = self.reader.vocabulary.encode, min(tokens, self.reader.limit)
        order = sorted(ranking.candidates, key=lambda at: -ranking.scores[at])
        if ranking.rates is not None:
            (budget := Budget(ranking, tokens / TOKENS_A_WORD)).spend()
            order = budget.chosen or order
        room, marks, chosen = (
            tokens - len(encode(self.reader.prefix).ids),
            len(encode("").ids),
            list[int](),
        )
        for at in order:
            room -= (
                len(encode(f" {ranking.outline.attributed(ranking.outline.body[at])}").ids) - marks
            )
            if room < 0 and chosen:
                break
            chosen.append(at)
        return self.passage(ranking.outline, sorted(chosen))
