"""Summaries made of the source's own sentences."""

from hf_hiergnn.document.parser import parse
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor, Tokenized
from hf_hiergnn.results import SummaryResult
from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.graph import GraphRanker
from hf_hiergnn.selection.query import UNTOUCHED, steered
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.topics import topics_of
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.summary import Summary, SummarySentence, script_warnings

_DEFAULT_SENTENCES = 3
_WORDS_OF_A_TOPIC = 100  # Past this, a summary comes in sections.


class ExtractiveSummarizer:
    """The pipeline's steps for an AttnGCN model."""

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

    def finish(self, source: Tokenized, output: Ranking, options: Options) -> list[SummaryResult]:
        weight = self.ranker.model.config.query_similarity
        ranking = steered(output, options.query, weight) if options.query else output
        if ranking is None:
            summary = Summary(source.document, warnings=[UNTOUCHED])
        else:
            summary = _extract(ranking, options)
        summary.warnings += script_warnings(source.document.text, self.ranker.processor.vocabulary)
        return [summary.result(options, self.ranker.model.device)]


def _extract(ranking: Ranking, options: Options) -> Summary:
    """Select as many sentences as the options ask for."""
    if options.words:
        chosen = Budget(ranking, options.words).spend()
    elif options.ratio is not None:
        chosen = ranking.best(max(1, int(options.ratio * len(ranking.scores) + 0.5)))
    else:
        chosen = ranking.best(options.num_sentences or _DEFAULT_SENTENCES)
    document = ranking.document
    sentences = [SummarySentence(document.quote(at), [at], ranking.copies[at]) for at in chosen]
    summary = Summary(document, sentences, scores=ranking.scores)
    if (options.words or 0) > _WORDS_OF_A_TOPIC:
        summary.topics = topics_of(ranking, chosen, _WORDS_OF_A_TOPIC)
    if options.words and not chosen:
        summary.warnings.append(f"No sentence fits in {options.words} words.")
    return summary
