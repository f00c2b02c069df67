"""Summaries that a generative model writes."""

import math
import warnings
from dataclasses import dataclass
from functools import partial

import torch
from transformers import PreTrainedModel

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.record import Document
from hf_hiergnn.document.sentences import attach_full_stops, is_fragment, split_sentences
from hf_hiergnn.document.words import count_words
from hf_hiergnn.fast.engine import FastEngine
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.fast.runner import Runner
from hf_hiergnn.models.vocabulary import Preprocessor, without_sentence_marks
from hf_hiergnn.questions.search import Found
from hf_hiergnn.questions.wording import Kind
from hf_hiergnn.results import SummaryResult
from hf_hiergnn.selection.budget import MOST_OVER, Budget
from hf_hiergnn.selection.context import with_context
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.topics import passages, take_main_points, topics_of
from hf_hiergnn.summarize.attribution import explain, match_sources
from hf_hiergnn.summarize.brief import assemble_brief, quotation
from hf_hiergnn.summarize.characters import character_warnings, with_lost_characters
from hf_hiergnn.summarize.decoding import Part, Request, Written, decode
from hf_hiergnn.summarize.excerpts import TOKENS_A_WORD, Excerpt, Excerpts, Reader
from hf_hiergnn.summarize.extractive import extract
from hf_hiergnn.summarize.generation_options import generation_settings, task_settings
from hf_hiergnn.summarize.language import language_warnings
from hf_hiergnn.summarize.lengths import (
    Lengths,
    up_to_stop,
    without_split_word,
    without_unfinished_sentence,
)
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.rewrites import checked_rewrites, without_miscopies
from hf_hiergnn.summarize.summary import Summary, SummarySentence, joined_sentences
from hf_hiergnn.support.matching import Matcher

_WORDS_A_TOKEN_OF_MAX_LENGTH = 0.55  # that a model writes well in one pass
# A brief's part is written from a passage not much longer, so that the graph does the choosing.
_READ_FOR_EACH_WRITTEN, _LEAST_WRITTEN = 1.3, 0.55
_TOKENS_READ_FOR_A_QUERY = 1.5  # for each of `max_length`


@dataclass(frozen=True)
class Plan:
    """What the decoder will read of a document. It reads nothing if an answer is quoted."""

    document: Document
    parts: list[Part]
    found: Found
    is_brief: bool = False


class AbstractiveSummarizer:
    """The pipeline's steps for an encoder-decoder model."""

    def __init__(self, model: PreTrainedModel, preprocessor: Preprocessor) -> None:
        self.engine = FastEngine(model)
        self.reader = Reader(model.config, preprocessor, task_settings(model).get("prefix", ""))
        self.excerpts = Excerpts(self.reader, model)

    def request(self, options: Options) -> Request:
        if extractive := options.given_for("extractive"):
            raise ValueError(f"{extractive[0]} is for extractive models. Use words or max_length.")
        model = self.engine.model
        settings = generation_settings(model, options.for_generate)
        config = settings.config
        if config.stop_strings:
            settings.arguments.setdefault("tokenizer", self.reader.tokenizer)
        runner = Runner(self.engine, resolve_precision(options.precision, model))
        request = Request(options, runner, self.reader, *settings)
        one_sequence = not (options.return_tensors or config.output_scores or options.stop_sequence)
        if _is_brief(request) and not (one_sequence and config.num_return_sequences == 1):
            raise ValueError(
                f"words={options.words} makes a brief of several parts, which takes no "
                "return_tensors, output_scores, stop_sequence or num_return_sequences."
            )
        return request

    def prepare(self, text: str, request: Request) -> Plan:
        options, document, found = request.options, parse(text), Found(None)
        most = _asked_lengths(request).most
        if options.truncation:
            excerpt = self.reader.truncated(self.reader.whole(document.text))
        elif not (options.query or _is_brief(request)):
            excerpt = self.excerpts.of(document, most, options.precision)
        else:
            found = self.excerpts.search(document, options.query, options.precision)
            if found.ranking and _is_brief(request):
                return Plan(document, self._parts_of_brief(found.ranking, request), found, True)
            # A decoder could only lose or garble the fact that was asked for.
            may_quote = _may_edit(request) and request.config.num_return_sequences == 1
            if not found.ranking or (found.kind is Kind.FACT and may_quote):
                return Plan(document, [], found)
            excerpt = self.excerpts.key(found.ranking, _TOKENS_READ_FOR_A_QUERY * most)
        return Plan(document, [Part(excerpt, _fitted_lengths(excerpt, request))], found)

    def _parts_of_brief(self, ranking: Ranking, request: Request) -> list[Part]:
        document, words = ranking.document, request.options.words or 0
        most_read = _READ_FOR_EACH_WRITTEN * _words_in_one_pass(request)
        budget = Budget(ranking, _READ_FOR_EACH_WRITTEN * words)
        take_main_points(budget)
        budget.start_section({})
        chosen = budget.spend()
        # A list's items need their lead-in, which the decoder would drop.
        listed = {at for index in chosen for at in document.lead_ins(index)}
        prose = [at for at in chosen if at not in listed and not document.lead_ins(at)]
        parts = []
        # A text that is already short enough, or a passage of one sentence, stands as it is.
        for topic in topics_of(ranking, prose, most_read) if budget.spent > words else ():
            for passage in passages(ranking, topic.sentences, most_read):
                if len(passage) > 1:
                    excerpt = self.excerpts.passage(document, passage)
                    most = min(len(excerpt.ids), request.config.max_length)
                    parts.append(Part(excerpt, Lengths(int(_LEAST_WRITTEN * most), most), passage))
        return parts

    def run(self, sources: list[Plan], request: Request) -> list[list[list[Written]]]:
        return decode([plan.parts for plan in sources], request)

    def finish(
        self, source: Plan, output: list[list[Written]], request: Request
    ) -> list[SummaryResult]:
        return [_result(source, written, request) for written in output]


def _words_in_one_pass(request: Request) -> float:
    return _WORDS_A_TOKEN_OF_MAX_LENGTH * request.config.max_length


def _is_brief(request: Request) -> bool:
    return (request.options.words or 0) > _words_in_one_pass(request)


def _asked_lengths(request: Request) -> Lengths:
    if (words := request.options.words) is None:
        return Lengths(request.config.min_length, request.config.max_length)
    tokens = TOKENS_A_WORD * words + 2
    return Lengths(int(0.85 * tokens), min(int(MOST_OVER * tokens) + 2, request.config.max_length))


def _fitted_lengths(excerpt: Excerpt, request: Request) -> Lengths:
    """Fit the lengths to a short text: it lowers a default minimum, and caps the summary."""
    (least, most), tokens = _asked_lengths(request), len(excerpt.ids)
    if request.minimum_asked and least > min(tokens, request.usual_max_length):
        warnings.warn(
            f"min_length={least} is past the length of the text or of the model's summaries, "
            "so the model may invent facts to fill it. For a longer summary, use words.",
            stacklevel=1,
        )
    if tokens < request.reader.limit:
        if not request.minimum_asked:
            least = min(least, tokens // 2)
        if least <= tokens and not request.is_verbatim:
            most = min(most, tokens + 1)
    return Lengths(least, most)


def _result(plan: Plan, written: list[Written], request: Request) -> SummaryResult:
    """Turn the tokens of one summary into its result."""
    options, device = request.options, request.runner.model.device
    for each in written:
        _detokenize(each, request)
    if (ranking := plan.found.ranking) and plan.is_brief:
        rewrites = checked_rewrites(ranking, written, options.verify, device)
        summary = assemble_brief(ranking, options.words or 0, rewrites)
    elif written:
        summary = _single_pass(plan, written[0], request)
    else:
        summary = extract(ranking, options) if ranking else Summary(plan.document)
    summary.answer = plan.found.answer
    summary.warnings += plan.found.warnings
    if options.explain:
        explain(summary, written[0] if written else None, request)
    summary.warnings += language_warnings(plan.document.text, request.reader.vocabulary)
    excerpts = [part.excerpt for part in plan.parts]
    if not options.truncation:  # A cut that nobody asked for is said with the result.
        summary.warnings += [excerpt.cut_note for excerpt in excerpts if excerpt.cut_note]
    read = " ".join(excerpt.text_read for excerpt in excerpts)
    summary.warnings += character_warnings(read, request.reader.vocabulary)

    result = summary.result(options, device)
    if plan.parts and (plan.parts[1:] or not plan.parts[0].excerpt.is_whole):
        result["tokens_read"] = sum(len(part.excerpt.ids) for part in plan.parts)
    if written and written[0].token_scores is not None:
        result["token_scores"] = written[0].token_scores
    if not options.return_tensors:
        return result
    ids = torch.tensor([id_ for each in written for id_ in each.ids], dtype=torch.long)
    if options.return_text:
        return {"summary_token_ids": ids, **result}
    return {"summary_token_ids": ids}


def _may_edit(request: Request) -> bool:
    """Tell whether the caller wants a summary, and not just what the decoder writes."""
    options, config = request.options, request.config
    wants_tokens = options.return_tensors or config.output_scores or options.stop_sequence
    return options.whole_sentences and not (wants_tokens or request.maximum_asked)


def _single_pass(plan: Plan, written: Written, request: Request) -> Summary:
    """Make the summary that the decoder wrote in one pass, cut to `words` if it is over."""
    options, text, sentences = request.options, written.text, split_sentences(written.text)
    most, ranking = MOST_OVER * options.words if options.words else math.inf, plan.found.ranking
    edited, read = sentences, written.part.excerpt.text
    if _may_edit(request) and not options.truncation and 4 * len(read) < len(plan.document.text):
        edited = without_miscopies(written, plan.document)  # of scattered key sentences
        edited = _with_main_point(plan.document, written.part.excerpt, edited, most)
    if _may_edit(request) and ranking and ranking.leading:
        edited = _after_best(ranking, edited, most)
    if edited != sentences:
        text = joined_sentences(edited)
        sentences = split_sentences(text)
        most = min(most, max(count_words(written.text), _words_in_one_pass(request)))
    while sentences[1:] and count_words(text) > most:
        shorter = text.removesuffix(sentences[-1]).rstrip()
        if is_fragment(shorter) and not options.words:
            break  # A paragraph's number is no summary, and nobody asked for fewer words.
        text, sentences = shorter, sentences[:-1]
    written.text = text  # An explanation follows the decoder's attention over this.
    summary = Summary(
        plan.document,
        [SummarySentence(each, []) for each in sentences],
        written=text,
        scores=ranking.scores if ranking else {},
    )
    if options.explain or options.cite or options.verify:
        match_sources(summary, written.part.excerpt)
    return summary


def _with_main_point(
    document: Document, excerpt: Excerpt, sentences: list[str], most_words: float
) -> list[str]:
    """Open with a document's main point and its context, if the decoder left it out and it fits."""
    if (main := excerpt.main_point) is None:
        return sentences
    matcher, read = Matcher(document), excerpt.sentences_in(document)
    sources = [set(matcher.evidence(each, read)[:1]) for each in sentences]
    context = with_context(document, main)
    lead_ins = {at for index in context for at in document.lead_ins(index)}
    opening = [" ".join(document.quote(at).split()) for at in context if at not in lead_ins]
    if {main} in sources or sum(map(count_words, opening)) > most_words:
        return sentences
    rest = zip(sentences, sources, strict=True)
    return [*opening, *(each for each, own in rest if own.isdisjoint(context))]


def _after_best(ranking: Ranking, sentences: list[str], most_words: float) -> list[str]:
    """Open with the best sentence for a query, if it fits, in place of the decoder's version."""
    best, matcher = ranking.leading[0], Matcher(ranking.document)
    opening = " ".join(quotation(ranking, best, ranking.document.lead_ins(best)).text.split())
    if count_words(opening) > most_words:
        return sentences
    return [opening, *(each for each in sentences if matcher.evidence(each)[:1] != [best])]


def _detokenize(written: Written, request: Request) -> None:
    """Set `written.text` from its tokens, ending it where the options say."""
    options, (excerpt, lengths, _) = request.options, written.part
    to_text = partial(request.reader.vocabulary.decode, source=excerpt.text)
    if options.stop_sequence:
        written.ids = up_to_stop(written.ids, options.stop_sequence, to_text)
    text = without_sentence_marks(to_text(written.ids), excerpt.text).strip()
    if not request.is_verbatim:
        text = with_lost_characters(text, excerpt.text_read, request.reader.vocabulary)
    read = excerpt.text.removeprefix(request.reader.prefix).strip()
    if options.whole_sentences and len(written.ids) >= lengths.most:
        finished = without_unfinished_sentence(text, read)
        text = finished or _for_no_whole_sentence(text, read, written.part, request)
    if len(text) > len(read) and lengths.least <= len(excerpt.ids) and not request.is_verbatim:
        text = read
    # For a model that learnt CNN/DailyMail's habit of a space before each full stop.
    if task_settings(request.runner.model).get("attach_full_stops"):
        text = attach_full_stops(text)
    if options.clean_up_tokenization_spaces:
        text = request.reader.tokenizer.clean_up_tokenization(text)
    written.text = text


def _for_no_whole_sentence(text: str, read: str, part: Part, request: Request) -> str:
    """Return what stands for a text that reached its limit within its first sentence."""
    if part.sentences:
        return ""  # A brief falls back on the passage's own sentences.
    if part.lengths.most == len(part.excerpt.ids) + 1 < request.config.max_length:
        return read  # A text too short for even one new sentence is its own summary.
    warnings.warn(
        "Not even one sentence fits in that length, so the summary is cut short.", stacklevel=1
    )
    return without_split_word(text, read)
