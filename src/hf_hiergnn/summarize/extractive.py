"""Summaries made of the source's own sentences."""

from collections.abc import Callable
from functools import partial

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import ends_a_sentence, is_fragment
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.summarize.brief import topics_of
from hf_hiergnn.summarize.budget import Budget
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.query import steered
from hf_hiergnn.summarize.ranking import GraphRanker, Ranking, Tokenized
from hf_hiergnn.summarize.rates import WordRates
from hf_hiergnn.summarize.records import Draft, Line, Result, Source
from hf_hiergnn.summarize.reporting import (
    add_sentences,
    add_sources,
    add_text,
    add_warnings,
    scores_by_sentence,
)
from hf_hiergnn.summarize.selection import REFERENCE_WORDS_A_SENTENCE, choose

_DEFAULT_SENTENCES = 3
_WORDS_OF_A_TOPIC = 100  # Past this, a summary comes in sections.


class ExtractiveSummarizer:
    def __init__(
        self, model: AttnGCNForExtractiveSummarization, processor: AttnGCNProcessor
    ) -> None:
        self.ranker = GraphRanker(model, processor)

    def request(self, options: Options) -> Options:
        generative = [
            name for name in ("stop_sequence", "return_tensors") if getattr(options, name)
        ]
        if unknown := [*options.for_generate, *generative]:
            raise ValueError(
                f"An extractive model takes no {unknown[0]}. Use words, num_sentences or ratio."
            )
        return options

    def prepare(self, text: str, options: Options) -> Tokenized:
        return self.ranker.tokenize(parse(text), options.truncation)

    def run(self, sources: list[Tokenized], options: Options) -> list[Ranking]:
        precision = resolve_precision(options.precision, self.ranker.model)
        return self.ranker.rank(sources, precision, options.query)

    def finish(self, source: Tokenized, output: Ranking, options: Options) -> list[Result]:
        outline, weight = source.outline, self.ranker.model.config.query_similarity
        ranking = steered(output, options.query, weight) if options.query else output
        chosen = [] if ranking is None else _chosen(ranking, options)
        is_long = ranking is not None and (options.words or 0) > _WORDS_OF_A_TOPIC
        topics = topics_of(output, chosen, _WORDS_OF_A_TOPIC) if is_long else []
        lines = [Line(outline.attributed(outline.body[at]), [outline.body[at]]) for at in chosen]
        draft = Draft(Source(outline, [], ranking, topics), lines=lines)
        if ranking is not None and options.words and not chosen:
            draft.result["warning"] = f"No sentence fits in {options.words} words."
        add_text(draft)
        if options.explain:
            taken = {line.sentences[0] for line in lines}
            selected = [index in taken for index in range(len(outline.sentences))]
            add_sentences(draft, score=scores_by_sentence(draft), selected=selected)
        add_sources(draft, options)
        add_warnings(draft, self.ranker.processor.vocabulary)
        return [draft.result]


def _chosen(ranking: Ranking, options: Options) -> list[int]:
    if options.words:
        return Budget(ranking, options.words).spend()
    places, count = (
        list(range(len(ranking.scores))),
        options.num_sentences or _DEFAULT_SENTENCES,
    )
    if options.ratio is not None:
        count = max(1, int(options.ratio * len(ranking.scores) + 0.5))
    ended = [at for at in places if ends_a_sentence(ranking.text(at))]
    whole = [
        at
        for at in (ended if 2 * len(ended) > len(places) else places)
        if not is_fragment(ranking.text(at))
    ]
    if len(set(map(ranking.text, whole))) >= count:
        places = whole
    expects: Callable[[int], tuple[dict[object, float], int]] | None = ranking.expectation
    if ranking.rates is not None:
        expects = partial(_chances, ranking.rates, REFERENCE_WORDS_A_SENTENCE * count)
    scores = [ranking.scores[at] for at in places]
    among_places = expects and (lambda at: expects(places[at]))
    return [
        places[at] for at in choose(list(map(ranking.text, places)), scores, count, among_places)
    ]


def _chances(rates: WordRates, summary_words: int, at: int) -> tuple[dict[object, float], int]:
    return {gram: rates.chance(gram, summary_words) for gram in rates.grams[at]}, rates.lengths[at]
