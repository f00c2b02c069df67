"""From sources to their summaries' tokens."""

import copy

import torch
from transformers import LogitsProcessorList

from hf_hiergnn.summarize.lengths import Lengths, LengthsByDocument
from hf_hiergnn.summarize.records import Request, Source


def decode(sources: list[Source], request: Request) -> list[list[list[int]]]:
    """Each source's summaries, as token ids without padding."""
    config, arguments = copy.deepcopy(request.config), dict(request.arguments)
    lengths = [source.lengths for source in sources]
    usual = Lengths(config.min_length, config.max_length)
    if config.eos_token_id is not None and set(lengths) != {usual}:
        own_lengths = LengthsByDocument(lengths, request.config, request.runner.model.device)
        processors = [*arguments.get("logits_processor", []), own_lengths]
        arguments["logits_processor"] = LogitsProcessorList(processors)
    config.min_length = min(each.least for each in lengths)
    config.max_length = max(each.most for each in lengths)
    sequences = request.runner.generate([each.excerpt.ids for each in sources], config, arguments)
    ends = torch.tensor(-1 if config.eos_token_id is None else config.eos_token_id).flatten()
    return [
        [_up_to_end(ids, set(ends.tolist())) for ids in summaries]
        for summaries in sequences.view(len(sources), -1, sequences.shape[-1]).tolist()
    ]


def _up_to_end(ids: list[int], ends: set[int]) -> list[int]:
    """BART's decoder also starts with its end token."""
    return next((ids[: at + 1] for at in range(1, len(ids)) if ids[at] in ends), ids)
