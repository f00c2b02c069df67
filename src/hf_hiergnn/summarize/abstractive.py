"""Summaries that a generative model writes."""

import torch
from transformers import PreTrainedModel

from hf_hiergnn.fast.engine import FastEngine
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.fast.runner import Runner
from hf_hiergnn.sentences.excerpt import Reader
from hf_hiergnn.sentences.vocabulary import Preprocessor
from hf_hiergnn.summarize.decoding import decode
from hf_hiergnn.summarize.finishing import STEPS
from hf_hiergnn.summarize.generation_options import generation_settings, task_settings
from hf_hiergnn.summarize.lengths import Lengths, lengths_for
from hf_hiergnn.summarize.long_documents import key_excerpt
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.records import Draft, Request, Result, Source


class AbstractiveSummarizer:
    def __init__(self, model: PreTrainedModel, preprocessor: Preprocessor) -> None:
        self.engine = FastEngine(model)
        self.reader = Reader(model.config, preprocessor, task_settings(model).get("prefix", ""))

    def request(self, options: Options) -> Request:
        if extractive := options.given_for("extractive"):
            raise ValueError(f"{extractive[0]} is for extractive models. Use max_length here.")
        model = self.engine.model
        config, arguments, minimum_asked = generation_settings(model, options.for_generate)
        if config.stop_strings:
            arguments.setdefault("tokenizer", self.reader.tokenizer)
        runner = Runner(self.engine, resolve_precision(options.precision, model))
        return Request(options, runner, self.reader, config, arguments, minimum_asked)

    def prepare(self, text: str, request: Request) -> Source:
        whole, config = self.reader.whole(text), request.config
        if len(whole.ids) < self.reader.limit:
            return Source(whole, lengths_for(len(whole.ids), config, request.minimum_asked))
        usual = Lengths(config.min_length, config.max_length)
        if request.options.truncation or len(whole.ids) == self.reader.limit:
            return Source(self.reader.truncated(whole), usual)
        return Source(key_excerpt(whole, self.reader, config.max_length), usual)

    run = staticmethod(decode)

    def finish(self, source: Source, output: list[list[int]], request: Request) -> list[Result]:
        return [_finished(Draft(source, ids), request) for ids in output]


def _finished(draft: Draft, request: Request) -> Result:
    for step in STEPS:
        step(draft, request)
    result = {"summary_text": draft.text} | draft.details
    if not request.options.return_tensors:
        return result
    return {"summary_token_ids": torch.tensor(draft.ids)} | (
        result if request.options.return_text else {}
    )
