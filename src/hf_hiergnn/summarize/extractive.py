"""Summaries made of the source's own sentences."""

from hf_hiergnn.document.parser import parse
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor, Tokenized
from hf_hiergnn.questions.search import Found, Searcher
from hf_hiergnn.results import SummaryResult
from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.graph import GraphRanker
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.topics import take_main_points
from hf_hiergnn.summarize.brief import WORDS_OF_A_TOPIC, assemble_brief, quotation, quoted
from hf_hiergnn.summarize.language import language_warnings
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.outcome import no_sentence_fits
from hf_hiergnn.summarize.summary import Summary

_DEFAULT_SENTENCES = 3


class ExtractiveSummarizer:
    """The pipeline's steps for an AttnGCN model."""

    def __init__(
        self, model: AttnGCNForExtractiveSummarization, processor: AttnGCNProcessor
    ) -> None:
        self.ranker = GraphRanker(model, processor)
        self.searcher = Searcher(self.ranker, model.device)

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

    def run(self, sources: list[Tokenized], options: Options) -> list[Found]:
        if query := options.query:
            return [
                self.searcher.search(each.document, query, options.precision) for each in sources
            ]
        return [Found(each) for each in self.ranker.rank(sources, options.precision)]

    def finish(self, source: Tokenized, output: Found, options: Options) -> list[SummaryResult]:
        summary = extract(output.ranking, options) if output.ranking else Summary(source.document)
        summary.answer = output.answer
        summary.warnings += output.warnings + language_warnings(
            source.document.text, self.ranker.processor.vocabulary
        )
        return [summary.result(options, self.ranker.model.device)]


def extract(ranking: Ranking, options: Options) -> Summary:
    """Quote as many sentences as the options ask for."""
    document = ranking.document
    if options.words and options.words > WORDS_OF_A_TOPIC:
        return assemble_brief(ranking, options.words)
    if options.words:
        budget = Budget(ranking, options.words)
        lead = take_main_points(budget)
        chosen = dict.fromkeys([*(lead if ranking.leading else ()), *budget.spend()])
        summary = Summary(document, quoted(ranking, list(chosen)), scores=ranking.scores)
        if not summary.sentences:
            summary.warnings.append(no_sentence_fits(options.words))
        return summary
    count = options.num_sentences or _DEFAULT_SENTENCES
    if options.ratio is not None:
        count = max(1, int(options.ratio * len(document.body) + 0.5))
    sentences = [quotation(ranking, at, document.lead_ins(at)) for at in ranking.best(count)]
    return Summary(document, sentences, scores=ranking.scores)
