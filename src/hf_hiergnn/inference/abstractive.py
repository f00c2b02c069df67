"""Summaries that a generative model writes."""

import copy
import re
from dataclasses import dataclass
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, PreTrainedModel

from hf_hiergnn.inference.excerpt import Excerpt, excerpt_of, truncated
from hf_hiergnn.inference.explanation import explain
from hf_hiergnn.inference.generation_options import generation_settings, task_settings
from hf_hiergnn.inference.lengths import (
    Lengths,
    LengthsByDocument,
    lengths_for,
    shortest_prefix,
    without_unfinished_sentence,
)
from hf_hiergnn.inference.long_documents import key_excerpt
from hf_hiergnn.inference.precision import resolve_precision
from hf_hiergnn.inference.runner import Runner
from hf_hiergnn.inference.tuned.engine import TunedEngine
from hf_hiergnn.sentences.vocabulary import vocabulary_of

_TOKENS_WHERE_NO_LIMIT_IS_KNOWN = 1024
# The stock clean-up would also join a quotation that starts with 's or 'm to the word before it.
_SPACE_BEFORE_FULL_STOP = re.compile(r" (?=\.(?:\s|$))")


@dataclass
class Options:
    runner: Runner
    config: GenerationConfig
    arguments: dict[str, Any]
    minimum_asked: bool
    explain: bool = False
    whole_sentences: bool = True
    truncation: bool | str = False
    stop_sequence: str | None = None
    clean_up_tokenization_spaces: bool = False
    return_text: bool | None = None
    return_tensors: bool = False


_OWN_OPTIONS = list(Options.__dataclass_fields__)[4:]


class AbstractiveSummarizer:
    def __init__(self, model: PreTrainedModel, preprocessor: Any) -> None:
        self.model = model
        self.engine = TunedEngine(model)
        self.tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
        self.vocabulary = vocabulary_of(preprocessor)
        self.prefix = task_settings(model).get("prefix", "")

    @property
    def source_limit(self) -> int:
        for name in ("max_source_length", "max_position_embeddings", "n_positions"):
            if limit := getattr(self.model.config, name, None):
                return limit
        return min(self.tokenizer.model_max_length, _TOKENS_WHERE_NO_LIMIT_IS_KNOWN)

    def options(self, precision: str | None = None, **given: Any) -> Options:
        if extractive := [
            name for name in ("num_sentences", "ratio") if given.get(name) is not None
        ]:
            raise ValueError(f"{extractive[0]} is for extractive models. Use max_length here.")
        own = {name: value for name in _OWN_OPTIONS if (value := given.pop(name, None)) is not None}
        if own.get("truncation") == "do_not_truncate":
            own["truncation"] = False
        config, arguments, minimum_asked = generation_settings(self.model, given)
        if config.stop_strings:
            arguments.setdefault("tokenizer", self.tokenizer)
        runner = Runner(self.engine, resolve_precision(precision, self.model))
        return Options(runner, config, arguments, minimum_asked, **own)

    def prepare(self, text: str, options: Options) -> Excerpt:
        whole, limit = self.whole(text), self.source_limit
        if len(whole.ids) <= limit:
            return whole
        if options.truncation:
            return truncated(whole, limit)
        return key_excerpt(whole, self.prefix, self.vocabulary, limit, options.config.max_length)

    def whole(self, text: str) -> Excerpt:
        return excerpt_of(text, [(0, len(text))], self.prefix, self.vocabulary)

    def run(self, excerpts: list[Excerpt], options: Options) -> list[list[list[int]]]:
        """Each document's summaries, as token ids without padding."""
        config, arguments = copy.deepcopy(options.config), dict(options.arguments)
        lengths = [self._lengths(excerpt, options) for excerpt in excerpts]
        usual = Lengths(config.min_length, config.max_length)
        if config.eos_token_id is not None and set(lengths) != {usual}:
            own_lengths = LengthsByDocument(lengths, options.config, self.model.device)
            processors = [*arguments.get("logits_processor", []), own_lengths]
            arguments["logits_processor"] = LogitsProcessorList(processors)
        config.min_length = min(each.least for each in lengths)
        config.max_length = max(each.most for each in lengths)
        sequences = options.runner.generate([each.ids for each in excerpts], config, arguments)
        ends = torch.tensor(-1 if config.eos_token_id is None else config.eos_token_id).flatten()
        return [
            [_up_to_end(ids, set(ends.tolist())) for ids in summaries]
            for summaries in sequences.view(len(excerpts), -1, sequences.shape[-1]).tolist()
        ]

    def _lengths(self, excerpt: Excerpt, options: Options) -> Lengths:
        fits_whole = (
            excerpt.text == self.prefix + excerpt.source and len(excerpt.ids) < self.source_limit
        )
        if not fits_whole:
            return Lengths(options.config.min_length, options.config.max_length)
        return lengths_for(len(excerpt.ids), options.config, options.minimum_asked)

    def finish(
        self, excerpt: Excerpt, summaries: list[list[int]], options: Options
    ) -> list[dict[str, Any]]:
        return [self._result(excerpt, ids, options) for ids in summaries]

    def _result(self, excerpt: Excerpt, ids: list[int], options: Options) -> dict[str, Any]:
        def decode(some: list[int]) -> str:
            return self.vocabulary.decode(some, excerpt.text)

        if stop := options.stop_sequence:
            ids = shortest_prefix(ids, lambda prefix: stop in decode(prefix))
        result: dict[str, Any] = {}
        if options.return_tensors:
            result["summary_token_ids"] = torch.tensor(ids)
        if options.return_tensors and not options.return_text:
            return result

        summary = self._tidied(decode(ids).strip(), len(ids), excerpt, options)
        if task_settings(self.model).get("attach_full_stops"):
            summary = _SPACE_BEFORE_FULL_STOP.sub("", summary)
        if options.clean_up_tokenization_spaces:
            summary = self.tokenizer.clean_up_tokenization(summary)
        result["summary_text"] = summary
        if options.explain:
            whole = self.whole(excerpt.source)
            result |= explain(options.runner, self.vocabulary, whole, excerpt, summary)
        return result

    def _tidied(self, summary: str, tokens: int, excerpt: Excerpt, options: Options) -> str:
        source, (least, most) = excerpt.source.strip(), self._lengths(excerpt, options)
        if options.whole_sentences and tokens >= most:
            # A text too short for even one new sentence is its own summary.
            unfinished = source if most < options.config.max_length else summary
            summary = without_unfinished_sentence(summary) or unfinished
        asked_for_more = least > len(excerpt.ids)
        return source if len(summary) > len(source) and not asked_for_more else summary


def _up_to_end(ids: list[int], ends: set[int]) -> list[int]:
    """BART's decoder also starts with its end token."""
    return next((ids[: at + 1] for at in range(1, len(ids)) if ids[at] in ends), ids)
