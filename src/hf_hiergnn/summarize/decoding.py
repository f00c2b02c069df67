"""Running `generate` over the parts of a batch of documents."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from typing import Any, NamedTuple

import torch
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList
from transformers.utils import ModelOutput

from hf_hiergnn.document.words import content_stems
from hf_hiergnn.fast.runner import Encoding, Runner
from hf_hiergnn.graph.reasoning import importance
from hf_hiergnn.stopping import is_stoppable, stop_if_asked
from hf_hiergnn.summarize.excerpts import Excerpt, Reader
from hf_hiergnn.summarize.generation_options import task_settings, usual_max_length
from hf_hiergnn.summarize.lengths import Lengths, LengthsByDocument
from hf_hiergnn.summarize.options import Options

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

    @property
    def prefers_root(self) -> bool:
        """Whether to return, of the finished beams, the one that best states the tree's root."""
        model, config = self.runner.model, self.config
        has_choice = config.num_beams > config.num_return_sequences == 1 and not config.do_sample
        has_tree = getattr(model.config, "has_tree", False)
        wanted = has_tree and task_settings(model).get("prefer_root")
        return bool(wanted and has_choice and not (self.is_verbatim or self.options.query))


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
    chooses = request.prefers_root and not parts[0].sentences
    if chooses:
        config.num_return_sequences = config.num_beams
    keeps_encoding = chooses or (request.options.explain and not parts[0].sentences)
    documents = [part.excerpt.ids for part in parts]
    output, encoding = request.runner.generate(documents, config, arguments, keeps_encoding)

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
    return [[_stating_the_root(beams, request)] for beams in written] if chooses else written


def _stating_the_root(beams: list[Written], request: Request) -> Written:
    """Choose the beam with most of the content words of the tree's root. The best wins a tie."""
    encoding, excerpt = beams[0].encoding, beams[0].part.excerpt
    assert encoding is not None
    root = importance(encoding.output.trees)[0].argmax()
    in_root = (encoding.output.sentence_ids[0] == root).tolist()

    def stems(tokens: Iterable[int]) -> set[str]:
        return set(content_stems(request.reader.vocabulary.decode(list(tokens), excerpt.text)))

    wanted = stems(compress(excerpt.ids, in_root))
    return max(beams, key=lambda beam: len(wanted & stems(beam.ids)))


def _token_scores(output: ModelOutput, request: Request) -> list[list[float]]:
    beams = output.get("beam_indices")
    return request.runner.model.compute_transition_scores(
        output.sequences, output.scores, beams, normalize_logits=beams is None
    ).tolist()


def _up_to_end(ids: list[int], ends: set[int]) -> list[int]:
    """Remove the padding after the end token, with which BART's decoder also starts."""
    return next((ids[: at + 1] for at in range(1, len(ids)) if ids[at] in ends), ids)
