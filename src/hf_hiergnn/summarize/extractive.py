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
from hf_hiergnn.selection.topics import take_main_points
from hf_hiergnn.summarize.brief import WORDS_OF_A_TOPIC, assemble_brief, quoted
from hf_hiergnn.summarize.language import language_warnings
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.summary import Summary, SummarySentence

_DEFAULT_SENTENCES = 3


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
        summary.warnings += language_warnings(
            source.document.text, self.ranker.processor.vocabulary
        )
        return [summary.result(options, self.ranker.model.device)]


def _extract(ranking: Ranking, options: Options) -> Summary:
    """Select as many sentences as the options ask for."""
    document = ranking.document
    if options.words and options.words > WORDS_OF_A_TOPIC:
        summary = assemble_brief(ranking, options.words, has_lead=not options.query)
    elif options.words:
        budget = Budget(ranking, options.words)
        if not options.query:
            take_main_points(budget)
        summary = Summary(document, quoted(ranking, budget.spend()), scores=ranking.scores)
        if not summary.sentences:
            summary.warnings.append(f"No sentence fits in {options.words} words.")
    else:
        count = options.num_sentences or _DEFAULT_SENTENCES
        if options.ratio is not None:
            count = max(1, int(options.ratio * len(ranking.scores) + 0.5))
        sentences = [
            SummarySentence(document.quote(at), [at, *document.lead_ins(at)], ranking.copies[at])
            for at in ranking.best(count)
        ]
        summary = Summary(document, sentences, scores=ranking.scores)
    return summary
