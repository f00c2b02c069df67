"""The "summarization" pipeline."""

import copy
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol, TypeVar

import torch
from transformers import GenerationConfig, Pipeline, PreTrainedModel

from hf_hiergnn.checkpoints.loading import Loaded, load
from hf_hiergnn.compat import twin_of
from hf_hiergnn.document.limits import TEXT_COLUMNS, checked_text
from hf_hiergnn.document.parser import from_sentences
from hf_hiergnn.errors import describe
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.results import Results
from hf_hiergnn.stopping import stopping_between
from hf_hiergnn.summarize.abstractive import AbstractiveSummarizer
from hf_hiergnn.summarize.extractive import ExtractiveSummarizer
from hf_hiergnn.summarize.generation_options import generation_settings
from hf_hiergnn.summarize.options import Options, overridden
from hf_hiergnn.summarize.outcome import NOTHING_WRITTEN, failure_among

_BATCHES_SORTED_TOGETHER = 8  # of a stream, whose end is not in sight
_FIRST_PROCESS = os.getpid()

Parameters = tuple[dict[str, Any], dict[str, Any], dict[str, Any]]  # of each step
RequestT = TypeVar("RequestT")
SourceT = TypeVar("SourceT")
OutputT = TypeVar("OutputT")


class Summarizer(Protocol[RequestT, SourceT, OutputT]):
    """The steps that differ between extractive and abstractive models."""

    def request(self, options: Options) -> RequestT:
        """Check a call's options, and settle them for the model."""

    def prepare(self, text: str, request: RequestT) -> SourceT:
        """Parse and tokenize one text."""

    def run(self, sources: list[SourceT], request: RequestT) -> list[OutputT]:
        """Run the model on a batch."""

    def finish(self, source: SourceT, output: OutputT, request: RequestT) -> Results:
        """Make one text's results, one for each sequence that was asked for."""


@dataclass(frozen=True)
class Prepared:
    """One text on its way through the pipeline's steps."""

    text: str
    options: dict[str, Any]
    request: Any  # These three are the summarizer's own.
    source: Any
    output: Any = None

    def __getattr__(self, name: str) -> Any:
        """Let a subclass's steps read the prepared text, such as its `document`."""
        return getattr(vars(self).get("source"), name)


class SummarizationPipeline(Pipeline):
    """Summarizes with HierGNN, AttnGCN, or a stock model such as BART, T5 or Pegasus.

    Args:
        model: A loaded model. `pipeline("summarization", model=...)` also takes its name.
        tokenizer, processor: Whichever the model has, or its name. By default the model's own.
        task: The name under which `pipeline` built this.

    Options can be given here or with each call:
        words: The summary's length. Past what the model writes in one go, it is a brief.
        query: A question that steers which sentences are chosen.
        cite: Give each sentence's file and page, in `"sources"`.
        verify: Check each sentence against the text, in `"sources"`.
        explain: Cite, and also list the text's `"sentences"` with their scores.
        precision: `"float32"`, `"bfloat16"` or `"int8"`.
        batch_size: How many texts run together.
        on_error: `"return"` gives a text that fails `{"error": ...}` in its place.
        whole_sentences: Drop a last sentence that the length limit cut short. On by default.
        truncation: Cut a long text at the model's limit, with a warning.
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
        if not _is_extractive(model) and not (
            model.can_generate() and model.config.is_encoder_decoder
        ):
            raise ValueError(f"{type(model).__name__} is neither an encoder-decoder nor AttnGCN.")
        preprocessor = loaded.preprocessor(tokenizer if processor is None else processor)
        for not_ours in ("framework", "local_files_only"):
            kwargs.pop(not_ours, None)
        tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
        processor = None if tokenizer is preprocessor else preprocessor
        super().__init__(model, tokenizer, processor=processor, task=task, **kwargs)
        self._preprocess_params: dict[str, Any] = self._with_assistant(self._preprocess_params)
        self._start()

        if isinstance(self._summarizer, AbstractiveSummarizer) and loaded.checkpoint is not None:
            self._summarizer.engine.read_checkpoint(loaded.checkpoint)
        self._checked_options(self._preprocess_params)  # A bad one fails here, not at first use.

    def _start(self) -> None:
        """Set up what belongs to one process, and is never pickled."""
        kind = ExtractiveSummarizer if _is_extractive(self.model) else AbstractiveSummarizer
        preprocessor = self.tokenizer if self.processor is None else self.processor
        self._summarizer: Summarizer = kind(self.model, preprocessor)
        self._mode_lock, self._calls = threading.Lock(), 0
        self._training_modules: list[torch.nn.Module] = []
        self._shown_configs: tuple[GenerationConfig, GenerationConfig] | None = None

    def __getstate__(self) -> dict[str, Any]:
        own = ("_summarizer", "_mode_lock", "_calls", "_training_modules", "_shown_configs")
        state = {name: value for name, value in vars(self).items() if name not in own}
        return state | {"model": twin_of(self.model), "_preprocess_params": self._defaults()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if os.getpid() != _FIRST_PROCESS:
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and it would hang.
        self.__dict__.update(state)
        self._start()

    @property
    def generation_config(self) -> GenerationConfig:
        """The settings of a call with no options. A change to it holds for later calls."""
        if not self.model.can_generate():
            raise AttributeError("An extractive model has no generation_config.")
        if self._shown_configs is None:
            given = Options.of(self._preprocess_params).for_generate
            config = generation_settings(self.model, given).config
            self._shown_configs = config, copy.deepcopy(config)
        return self._shown_configs[0]

    @generation_config.setter
    def generation_config(self, config: GenerationConfig) -> None:
        self._shown_configs = config, GenerationConfig()

    def _defaults(self) -> dict[str, Any]:
        now, at_first = map(vars, self._shown_configs) if self._shown_configs else ({}, {})
        changed = {
            name: value
            for name, value in now.items()
            if value != at_first.get(name) and not name.startswith("_")
        }
        return overridden(self._preprocess_params, changed)

    def _with_assistant(self, options: dict[str, Any]) -> dict[str, Any]:
        if isinstance(name := options.get("assistant_model"), str):
            return options | {"assistant_model": load(name).model.to(self.device, self.model.dtype)}
        return options

    def __call__(
        self,
        inputs: Any,
        batch_size: int | None = None,
        num_workers: int | None = None,
        **kwargs: Any,
    ) -> Any:
        """Summarize one text or many.

        Args:
            inputs: A text, or a list or stream of texts. A text is a string, a row with a column
                named `text`, `article` or `document`, or `{"sentences": [...]}` if you have split
                it yourself.
            batch_size: How many texts run together.
            num_workers: Accepted as in other pipelines, and not used.
            **kwargs: The options that the class lists.

        Returns:
            For one text, a list with its `SummaryResult`. For a list, one result for each text.
            For a stream or a torch `Dataset`, an iterator over such lists.
        """
        batch_size = next(size for size in (batch_size, self._batch_size, 1) if size is not None)
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}.")
        before, forward, after = self._sanitize_parameters(**kwargs)
        before = overridden(self._defaults(), self._with_assistant(before))
        given = before, self._forward_params | forward, self._postprocess_params | after
        if isinstance(inputs, str | bytes | Mapping) or not _is_iterable(inputs):
            return self._summarize([_checked(inputs, "The text")], 1, given)[0]
        texts = (_checked(item, f"Text {index}") for index, item in enumerate(inputs))
        if isinstance(inputs, Sized) and not isinstance(inputs, torch.utils.data.Dataset):
            results = self._summarize(list(texts), batch_size, given)
            return (
                [each[0] for each in results]
                if all(len(each) == 1 for each in results)
                else results
            )
        stream = self._stream(texts, batch_size, given)
        return _SizedStream(stream, inputs) if isinstance(inputs, Sized) else stream

    def _stream(
        self, texts: Iterator[str | Exception], batch_size: int, given: Parameters
    ) -> Iterator[Results]:
        ahead = 1 if batch_size == 1 else batch_size * _BATCHES_SORTED_TOGETHER
        raises = Options.of(given[0]).on_error == "raise"
        while chunk := list(islice(texts, ahead)):
            bad = [at for at, text in enumerate(chunk) if raises and isinstance(text, Exception)]
            yield from self._summarize(chunk[: min(bad, default=None)], batch_size, given)
            if bad:
                self._summarize(chunk[bad[0] :], batch_size, given)

    def _summarize(
        self, texts: list[str | Exception], batch_size: int, given: Parameters
    ) -> list[Results]:
        options = self._checked_options(given[0])
        good = {index: text for index, text in enumerate(texts) if isinstance(text, str)}
        results = {
            index: _failed(error, options)
            for index, error in enumerate(texts)
            if isinstance(error, Exception)
        }
        by_length = sorted(good, key=lambda index: len(good[index]), reverse=True)
        with self.device_placement(), self._evaluation_mode(), torch.no_grad():
            for first in range(0, len(good), batch_size):
                batch = by_length[first : first + batch_size]
                done = self._batch([good[index] for index in batch], options, given)
                results.update(zip(batch, done, strict=True))
        return [results[index] for index in range(len(texts))]

    def _checked_options(self, given: dict[str, Any]) -> Options:
        """Check a call's options, so that a bad one is the call's error and not each text's."""
        options = Options.of(given)
        # A subclass's `preprocess` may take options of its own, which the model would refuse.
        if type(self).preprocess is SummarizationPipeline.preprocess:
            self._summarizer.request(options)
        return options

    def _batch(self, texts: list[str], options: Options, given: Parameters) -> list[Results]:
        before, forward, after = given
        try:
            prepared = [self.preprocess(text, **before) for text in stopping_between(texts)]
            outputs = self._forward(prepared, **forward)
            return [self.postprocess(output, **after) for output in stopping_between(outputs)]
        except Exception as error:
            if len(texts) == 1 or options.on_error == "raise":
                return [_failed(error, options)]
        return [results for text in texts for results in self._batch([text], options, given)]

    def _sanitize_parameters(self, **options: Any) -> Parameters:
        """Give every option to `preprocess`, since the lengths decide what is read of a text."""
        return options.pop("generate_kwargs", {}) | options, {}, {}

    def preprocess(self, inputs: str, **options: Any) -> Prepared:
        """Parse and tokenize one text. What it returns carries the options to the later steps."""
        request = self._summarizer.request(Options.of(options))
        return Prepared(inputs, options, request, self._summarizer.prepare(inputs, request))

    def _forward(self, model_inputs: Any, **changes: Any) -> Any:
        """Run the model on a list of prepared texts, with any changes to their options."""
        if isinstance(model_inputs, Prepared):  # as transformers' `forward` gives it
            return SummarizationPipeline._forward(self, [model_inputs], **changes)[0]
        if changes:
            model_inputs = [
                SummarizationPipeline.preprocess(self, old.text, **overridden(old.options, changes))
                for old in model_inputs
            ]
        request = model_inputs[0].request
        outputs = self._summarizer.run([prepared.source for prepared in model_inputs], request)
        return [
            replace(prepared, request=request, output=output)
            for prepared, output in zip(model_inputs, outputs, strict=True)
        ]

    def postprocess(self, model_outputs: Prepared, **changes: Any) -> Results:
        """Make one text's results, or raise if the model wrote nothing."""
        given, request = overridden(model_outputs.options, changes), model_outputs.request
        options = Options.of(given)
        if changes:
            request = self._summarizer.request(options)
        results = self._summarizer.finish(model_outputs.source, model_outputs.output, request)
        wants_raw_output = options.return_tensors or not options.whole_sentences
        if not wants_raw_output and failure_among(results) == NOTHING_WRITTEN:
            raise ValueError(NOTHING_WRITTEN)
        return results

    @contextmanager
    def _evaluation_mode(self) -> Iterator[None]:
        """Turn dropout off while any call runs, and restore a training model's mode after."""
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
        """Save the model and its tokenizer or processor to a folder."""
        # The base class would add `custom_pipelines`, which needs `trust_remote_code`.
        self.model.save_pretrained(save_directory, **kwargs)
        (self.tokenizer if self.processor is None else self.processor).save_pretrained(
            save_directory
        )


class _SizedStream:
    """An iterator that tells a progress bar its total."""

    def __init__(self, items: Iterator[Results], inputs: Sized) -> None:
        self._items, self._inputs = items, inputs

    def __iter__(self) -> "_SizedStream":
        return self

    def __next__(self) -> Results:
        return next(self._items)

    def __len__(self) -> int:
        return len(self._inputs)


def _is_extractive(model: PreTrainedModel) -> bool:
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    return isinstance(base, AttnGCNForExtractiveSummarization)


def _checked(item: object, name: str) -> str | Exception:
    """Return an input's text, or the error that it has."""
    try:
        return checked_text(_text_of_row(item) if isinstance(item, Mapping) else item, name)
    except (TypeError, ValueError) as error:
        return error


def _text_of_row(row: Mapping[Any, Any]) -> object:
    columns = [name for name in row if str(name).strip().lower() in TEXT_COLUMNS]
    if len(columns) == 1:
        return row[columns[0]]
    if not columns and isinstance(sentences := row.get("sentences"), list | tuple):
        return from_sentences(
            [checked_text(each, f"Sentence {index}") for index, each in enumerate(sentences)]
        )
    raise ValueError(
        f"Cannot tell which of the columns {list(row)} holds the text. Pass the column "
        "itself, such as dataset['body']."
    )


def _failed(error: Exception, options: Options) -> Results:
    if options.on_error == "raise":
        raise error
    return [{"error": describe(error)}]


def _is_iterable(inputs: Any) -> bool:
    return isinstance(inputs, Iterable | torch.utils.data.Dataset)
