"""The "summarization" pipeline."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
from transformers import Pipeline, PreTrainedModel

from hf_hiergnn.checkpoints.loading import Loaded
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.sentences.vocabulary import Preprocessor
from hf_hiergnn.summarize.abstractive import AbstractiveSummarizer
from hf_hiergnn.summarize.extractive import ExtractiveSummarizer
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.records import Result, Summarizer
from hf_hiergnn.summarize.texts import checked_text

_BATCHES_SORTED_TOGETHER = 8  # of a stream, whose end is not in sight

Results = list[Result]


class SummarizationPipeline(Pipeline):
    """Summarizes with HierGNN, AttnGCN, or a stock model such as BART, T5 or Pegasus.

    Options can be given here or with each call:
        explain: Add `"sentences"` and, for abstractive models, `"sources"`.
        precision: `"float32"`, `"bfloat16"` or `"int8"`.
        batch_size: How many texts run together.
        whole_sentences: Drop a last sentence that the length limit cut short. On by default.
        truncation: Cut a long text at the model's limit, with a warning, rather than read it all.
        num_sentences, ratio: The length of an extractive summary. The default is 3 sentences.

    Any other option goes to `generate`.
    """

    # `SummarizerLoader` loads what each family needs.
    _load_tokenizer = _load_processor = _load_feature_extractor = False
    _load_image_processor = _load_video_processor = False

    def __init__(
        self,
        model: PreTrainedModel | Loaded,
        tokenizer: Preprocessor | str | None = None,
        processor: Preprocessor | str | None = None,
        task: str = "summarization",
        **kwargs: Any,
    ) -> None:
        loaded = model if isinstance(model, Loaded) else Loaded(model)
        model = loaded.model
        extractive = isinstance(model, AttnGCNForExtractiveSummarization)
        if not extractive and not (model.can_generate() and model.config.is_encoder_decoder):
            raise ValueError(f"{type(model).__name__} is neither an encoder-decoder nor AttnGCN.")
        preprocessor = loaded.preprocessor(tokenizer if processor is None else processor)
        for not_ours in ("framework", "local_files_only"):
            kwargs.pop(not_ours, None)
        tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
        processor = None if tokenizer is preprocessor else preprocessor
        super().__init__(model, tokenizer, processor=processor, task=task, **kwargs)

        self._mode_lock, self._calls = threading.Lock(), 0
        self._training_modules: list[torch.nn.Module] = []
        self._summarizer: Summarizer
        options = Options.of(self._forward_params)
        if extractive:
            self._summarizer = ExtractiveSummarizer(model, preprocessor)
        else:
            self._summarizer = writer = AbstractiveSummarizer(model, preprocessor)
            if loaded.checkpoint is not None:
                precision = resolve_precision(options.precision, model)
                writer.engine.read_checkpoint(precision, loaded.checkpoint)
        self._summarizer.request(options)  # Bad options fail here, not at first use.

    def __call__(
        self,
        inputs: Any,
        batch_size: int | None = None,
        num_workers: int | None = None,
        **kwargs: Any,
    ) -> Any:
        """A string gives a list of dicts, a list one dict a text, and a stream an iterator."""
        batch_size = next(size for size in (batch_size, self._batch_size, 1) if size is not None)
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}.")
        given = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        if isinstance(inputs, str | bytes | Mapping) or not _is_iterable(inputs):
            return self._summarize([checked_text(inputs)], 1, given)[0]
        if isinstance(inputs, torch.utils.data.Dataset) or not isinstance(inputs, Sized):
            return self._stream(inputs, batch_size, given)
        results = self._summarize(list(_checked_texts(inputs)), batch_size, given)
        return [each[0] for each in results] if all(len(each) == 1 for each in results) else results

    def _stream(self, inputs: Any, batch_size: int, given: dict[str, Any]) -> Iterator[Results]:
        texts = _checked_texts(inputs)
        ahead = 1 if batch_size == 1 else batch_size * _BATCHES_SORTED_TOGETHER
        while chunk := list(islice(texts, ahead)):
            yield from self._summarize(chunk, batch_size, given)

    def _summarize(self, texts: list[str], batch_size: int, given: dict[str, Any]) -> list[Results]:
        results: list[Results] = [[] for _ in texts]
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]), reverse=True)
        with self.device_placement(), self._evaluation_mode(), torch.no_grad():
            options = self._summarizer.request(Options.of(given))
            for first in range(0, len(texts), batch_size):
                batch = by_length[first : first + batch_size]
                sources = [self.preprocess(texts[index], options) for index in batch]
                outputs = self._forward(sources, options)
                for index, source, output in zip(batch, sources, outputs, strict=True):
                    results[index] = self.postprocess((source, output), options)
        return results

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict[str, Any], dict]:
        return {}, options.pop("generate_kwargs", {}) | options, {}

    def preprocess(self, text: str, options: Any) -> Any:
        return self._summarizer.prepare(text, options)

    def _forward(self, sources: list[Any], options: Any) -> list[Any]:
        return self._summarizer.run(sources, options)

    def postprocess(self, source_and_output: tuple[Any, Any], options: Any) -> Results:
        return self._summarizer.finish(*source_and_output, options)

    @contextmanager
    def _evaluation_mode(self) -> Iterator[None]:
        """Dropout is off while any call runs, and a model in training gets its mode back after."""
        with self._mode_lock:
            if not self._calls:
                self._training_modules = [each for each in self.model.modules() if each.training]
                self.model.eval()
            self._calls += 1
        try:
            yield
        finally:
            with self._mode_lock:
                self._calls -= 1
                for module in [] if self._calls else self._training_modules:
                    module.training = True

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """The base class would add `custom_pipelines`, which needs `trust_remote_code`."""
        self.model.save_pretrained(save_directory, **kwargs)
        (self.tokenizer if self.processor is None else self.processor).save_pretrained(
            save_directory
        )


def _checked_texts(inputs: Any) -> Iterator[str]:
    return (checked_text(item, f"Text {index}") for index, item in enumerate(inputs))


def _is_iterable(inputs: Any) -> bool:
    return isinstance(inputs, Iterable | torch.utils.data.Dataset)
