"""Summaries that a generative model writes."""

import warnings

import torch
from transformers import PreTrainedModel

from hf_hiergnn.document.parser import Outline, parse
from hf_hiergnn.explain.excerpt import Excerpt, Reader
from hf_hiergnn.fast.engine import FastEngine
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.fast.runner import Runner
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.summarize.brief import key_sentences, passages, topics_of
from hf_hiergnn.summarize.budget import MOST_OVER
from hf_hiergnn.summarize.decoding import decode
from hf_hiergnn.summarize.excerpts import TOKENS_A_WORD, Excerpts
from hf_hiergnn.summarize.finishing import STEPS
from hf_hiergnn.summarize.generation_options import generation_settings, task_settings
from hf_hiergnn.summarize.lengths import Lengths, lengths_for
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.ranking import Ranking
from hf_hiergnn.summarize.records import Draft, Part, Request, Result, Source, Written

_WORDS_A_TOKEN_OF_MAX_LENGTH = 0.55  # that a model writes well in one go
# A brief's part is written from a passage not much longer, so that the graph does the choosing.
_READ_FOR_EACH_WRITTEN, _LEAST_WRITTEN = 1.3, 0.55
_TOKENS_READ_FOR_A_QUERY = 1.5  # for each of `max_length`


class AbstractiveSummarizer:
    def __init__(self, model: PreTrainedModel, preprocessor: Preprocessor) -> None:
        self.engine = FastEngine(model)
        self.reader = Reader(model.config, preprocessor, task_settings(model).get("prefix", ""))
        self.excerpts = Excerpts(self.reader, model)

    def request(self, options: Options) -> Request:
        if extractive := options.given_for("extractive"):
            raise ValueError(f"{extractive[0]} is for extractive models. Use words or max_length.")
        model = self.engine.model
        config, arguments, minimum_asked = generation_settings(model, options.for_generate)
        if config.stop_strings:
            arguments.setdefault("tokenizer", self.reader.tokenizer)
        runner = Runner(self.engine, resolve_precision(options.precision, model))
        request = Request(options, runner, self.reader, config, arguments, minimum_asked)
        one_sequence = not (options.return_tensors or config.output_scores or options.stop_sequence)
        if _is_brief(request) and not (one_sequence and config.num_return_sequences == 1):
            raise ValueError(
                f"words={options.words} makes a brief of several parts, which takes no "
                "return_tensors, output_scores, stop_sequence or num_return_sequences."
            )
        return request

    def prepare(self, text: str, request: Request) -> Source:
        options, outline = request.options, parse(text)
        if not (options.query or _is_brief(request)):
            return Source(outline, [self._only_part(outline, request)])
        if (ranking := self.excerpts.rank(outline, options.query, options.precision)) is None:
            return Source(outline, [])
        if _is_brief(request):
            return self._brief(ranking, request)
        excerpt = self.excerpts.key(ranking, _TOKENS_READ_FOR_A_QUERY * _lengths(request).most)
        return Source(outline, [Part(excerpt, _fitted(excerpt, request))], ranking)

    def _only_part(self, outline: Outline, request: Request) -> Part:
        if request.options.truncation:
            excerpt = self.reader.truncated(self.excerpts.body(outline))
        else:
            excerpt = self.excerpts.of(outline, _lengths(request).most, request.options.precision)
        return Part(excerpt, _fitted(excerpt, request))

    def _brief(self, ranking: Ranking, request: Request) -> Source:
        outline, words = ranking.outline, request.options.words or 0
        most_read = _READ_FOR_EACH_WRITTEN * _in_one_go(request)
        budget = key_sentences(ranking, _READ_FOR_EACH_WRITTEN * words, not request.options.query)
        topics = topics_of(ranking, sorted(budget.chosen) or ranking.candidates[:1], most_read)
        parts = []
        # A text that is already short enough, or a passage of one sentence, stands as it is.
        for topic in topics if budget.spent > words else ():
            for places in (each for each in passages(ranking, topic.places, most_read) if each[1:]):
                excerpt = self.excerpts.passage(outline, places)
                most = min(len(excerpt.ids), request.config.max_length)
                parts.append(Part(excerpt, Lengths(int(_LEAST_WRITTEN * most), most), places))
        return Source(outline, parts, ranking, topics)

    run = staticmethod(decode)

    def finish(self, source: Source, output: list[list[Written]], request: Request) -> list[Result]:
        return [_finished(Draft(source, written), request) for written in output]


def _in_one_go(request: Request) -> float:
    return _WORDS_A_TOKEN_OF_MAX_LENGTH * request.config.max_length


def _is_brief(request: Request) -> bool:
    return (request.options.words or 0) > _in_one_go(request)


def _lengths(request: Request) -> Lengths:
    if (words := request.options.words) is None:
        return Lengths(request.config.min_length, request.config.max_length)
    tokens = TOKENS_A_WORD * words + 2
    return Lengths(int(0.85 * tokens), min(int(MOST_OVER * tokens) + 2, request.config.max_length))


def _fitted(excerpt: Excerpt, request: Request) -> Lengths:
    asked, tokens = _lengths(request), len(excerpt.ids)
    if request.minimum_asked and asked.least > min(tokens, request.usual_max_length):
        warnings.warn(
            f"min_length={asked.least} is past the length of the text or of the model's summaries, "
            "so the model may invent facts to fill it. For a longer summary, use words.",
            stacklevel=1,
        )
    return (
        asked
        if tokens >= request.reader.limit
        else lengths_for(tokens, asked, request.minimum_asked)
    )


def _finished(draft: Draft, request: Request) -> Result:
    for step in STEPS:
        step(draft, request)
    if not request.options.return_tensors:
        return draft.result
    ids = torch.tensor([id_ for each in draft.written for id_ in each.ids], dtype=torch.long)
    return {"summary_token_ids": ids} | (draft.result if request.options.return_text else {})
