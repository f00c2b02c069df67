"""From sources to their summaries' tokens."""

import copy
from itertools import islice

import torch
from transformers import LogitsProcessorList
from transformers.utils import ModelOutput

from hf_hiergnn.summarize.lengths import Lengths, LengthsByDocument
from hf_hiergnn.summarize.records import Part, Request, Source, Written

# A brief of a thousand words, or a batch of briefs, would not fit a small machine's memory.
_MOST_PARTS_AT_ONCE = 16


def decode(sources: list[Source], request: Request) -> list[list[list[Written]]]:
    """For each source and each of its summaries, what was written for its parts."""
    parts = [part for source in sources for part in source.parts]
    size = max(len(sources), _MOST_PARTS_AT_ONCE)
    batches = (parts[first : first + size] for first in range(0, len(parts), size))
    written = iter([each for batch in batches for each in _decode_parts(batch, request)])
    return [
        list(map(list, zip(*islice(written, len(source.parts)), strict=True))) or [[]]
        for source in sources
    ]


def _decode_parts(parts: list[Part], request: Request) -> list[list[Written]]:
    config, arguments = copy.deepcopy(request.config), dict(request.arguments)
    lengths = [part.lengths for part in parts]
    config.min_length = min(each.least for each in lengths)
    config.max_length = max(each.most for each in lengths)
    usual = Lengths(request.config.min_length, request.config.max_length)
    if config.eos_token_id is not None and set(lengths) != {usual}:
        own_lengths = LengthsByDocument(lengths, request.config, request.runner.model.device)
        processors = [*arguments.get("logits_processor", []), own_lengths]
        arguments["logits_processor"] = LogitsProcessorList(processors)
    config.return_dict_in_generate = bool(config.output_scores)
    explains = request.options.explain and not parts[0].places
    documents = [part.excerpt.ids for part in parts]
    output, encoding = request.runner.generate(documents, config, arguments, explains)

    ends = torch.tensor(-1 if config.eos_token_id is None else config.eos_token_id).flatten()
    sequences = getattr(output, "sequences", output).tolist()
    scores = _token_scores(output, request) if config.output_scores else None
    written: list[list[Written]] = [[] for _ in parts]
    for row, ids in enumerate(sequences):
        at, ids = row * len(parts) // len(sequences), _up_to_end(ids, set(ends.tolist()))
        own_encoding = encoding.row(at) if encoding and explains else None
        written[at].append(
            Written(parts[at], ids, scores[row][: len(ids) - 1] if scores else None, own_encoding)
        )
    return written


def _token_scores(output: ModelOutput, request: Request) -> list[list[float]]:
    beams = output.get("beam_indices")
    return request.runner.model.compute_transition_scores(
        output.sequences, output.scores, beams, normalize_logits=beams is None
    ).tolist()


def _up_to_end(ids: list[int], ends: set[int]) -> list[int]:
    """BART's decoder also starts with its end token."""
    return next((ids[: at + 1] for at in range(1, len(ids)) if ids[at] in ends), ids)
