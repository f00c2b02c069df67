"""Running `generate` over the parts of a batch of documents."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import torch
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList
from transformers.utils import ModelOutput

from hf_hiergnn.fast.runner import Encoding, Runner
from hf_hiergnn.models.vocabulary import global_attention
from hf_hiergnn.stopping import is_stoppable, stop_if_asked
from hf_hiergnn.summarize.excerpts import Excerpt, Reader
from hf_hiergnn.summarize.generation_options import usual_max_length
from hf_hiergnn.summarize.lengths import Lengths, LengthsByDocument
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.sentence_inputs import batch_of, sentence_inputs, takes_document_sentences

# A brief of a thousand words, or a batch of briefs, would not fit a small machine's memory.
_MOST_PARTS_AT_ONCE = 16


@dataclass(frozen=True)
class Request:
    """One call's options, settled for a generative model."""

    options: Options
    runner: Runner
    reader: Reader
    config: GenerationConfig
    arguments: dict[str, Any]  # `generate`'s other keywords
    minimum_asked: bool
    maximum_asked: bool

    @cached_property
    def usual_max_length(self) -> int:
        return usual_max_length(self.runner.model)

    @property
    def is_verbatim(self) -> bool:
        """Whether the caller wants just what `generate` gives, even if it outgrows the text."""
        return self.maximum_asked and not self.options.whole_sentences


class Part(NamedTuple):
    """What the decoder reads in one pass, and how much it may write."""

    excerpt: Excerpt
    lengths: Lengths
    sentences: Sequence[int] = ()  # in a brief, those of its passage


@dataclass
class Written:
    """What the decoder wrote for one part."""

    part: Part
    ids: list[int]
    token_scores: list[float] | None = None
    encoding: Encoding | None = None  # kept where the graph is needed afterwards
    text: str = ""


class _StopIfAsked(LogitsProcessor):
    """Lets a server stop `generate` at any step."""

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        stop_if_asked()
        return scores


def decode(documents: list[list[Part]], request: Request) -> list[list[list[Written]]]:
    """Decode every part. The result is indexed by document, then returned sequence, then part."""
    parts = [part for own in documents for part in own]
    size = max(len(documents), _MOST_PARTS_AT_ONCE)
    batches = (parts[first : first + size] for first in range(0, len(parts), size))
    written = iter([each for batch in batches for each in _decode_parts(batch, request)])
    return [
        list(map(list, zip(*islice(written, len(own)), strict=True))) or [[]] for own in documents
    ]


def _decode_parts(parts: list[Part], request: Request) -> list[list[Written]]:
    config, arguments = copy.deepcopy(request.config), dict(request.arguments)
    lengths = [part.lengths for part in parts]
    config.min_length = min(each.least for each in lengths)
    config.max_length = max(each.most for each in lengths)
    usual = Lengths(request.config.min_length, request.config.max_length)
    ours: list[LogitsProcessor] = []
    if config.eos_token_id is not None and set(lengths) != {usual}:
        ours.append(LengthsByDocument(lengths, request.config, request.runner.model.device))
    if is_stoppable():
        ours.append(_StopIfAsked())
    if ours:
        theirs = arguments.get("logits_processor", [])
        arguments["logits_processor"] = LogitsProcessorList([*theirs, *ours])
    config.return_dict_in_generate = bool(config.output_scores)
    keeps_encoding = request.options.explain and not parts[0].sentences
    documents = [part.excerpt.ids for part in parts]
    sentences = _sentences_of(parts, request)
    output, encoding = _generate(
        request.runner, documents, config, arguments, keeps_encoding, sentences
    )

    ends = torch.tensor(-1 if config.eos_token_id is None else config.eos_token_id).flatten()
    sequences = getattr(output, "sequences", output).tolist()
    scores = _token_scores(output, request) if config.output_scores else None
    written: list[list[Written]] = [[] for _ in parts]
    for row, ids in enumerate(sequences):
        at, ids = row * len(parts) // len(sequences), _up_to_end(ids, set(ends.tolist()))
        own_encoding = encoding.row(at) if encoding and keeps_encoding else None
        written[at].append(
            Written(parts[at], ids, scores[row][: len(ids) - 1] if scores else None, own_encoding)
        )
    return written


def _sentences_of(parts: list[Part], request: Request) -> dict[str, torch.Tensor]:
    """Return the parts' sentences, for a model that does not find them in its tokens."""
    model, excerpts = request.runner.model, (part.excerpt for part in parts)
    if not takes_document_sentences(model):
        return {}
    rows = [sentence_inputs(request.reader, read.text, len(read.ids)) for read in excerpts]
    return batch_of(rows, model.device)


def _generate(
    runner: Runner,
    documents: list[list[int]],
    config: GenerationConfig,
    arguments: dict[str, Any],
    keeps_encoding: bool,
    sentences: dict[str, torch.Tensor],
) -> tuple[Any, Encoding | None]:
    """Run `generate`, with any input that the model's encoder needs besides the tokens."""
    input_ids, mask = runner.batch(documents)
    inputs = global_attention(runner.model, input_ids)
    if not (inputs and keeps_encoding):
        return runner.generate(documents, config, inputs | arguments, keeps_encoding, **sentences)
    encoded = runner.encode(input_ids, mask, **inputs)
    inputs["encoder_outputs"] = copy.copy(encoded)  # `generate` repeats it in place.
    output, _ = runner.generate(documents, config, inputs | arguments)
    return output, Encoding(input_ids, mask, encoded)


def _token_scores(output: ModelOutput, request: Request) -> list[list[float]]:
    beams = output.get("beam_indices")
    return request.runner.model.compute_transition_scores(
        output.sequences, output.scores, beams, normalize_logits=beams is None
    ).tolist()


def _up_to_end(ids: list[int], ends: set[int]) -> list[int]:
    """Remove the padding after the end token, with which BART's decoder also starts."""
    return next((ids[: at + 1] for at in range(1, len(ids)) if ids[at] in ends), ids)
