"""Encoding past a backbone's limit."""

from collections.abc import Callable

import torch
from torch import Tensor

from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.windows import padded, plan_windows, window_batches


def encode_in_windows(
    encode: Callable[[Tensor, Tensor], Tensor],
    config: HierGNNSeq2SeqConfig,
    input_ids: Tensor,
    mask: Tensor,
    sentence_ids: Tensor,
) -> Tensor:
    """Encode a text of any length, a window at a time, each framed as a whole text is."""
    whole_up_to, size = config.encoder_windows
    # A prefix is in no sentence, but is read.
    sentence_ids = sentence_ids.clamp(min=0).where(mask > 0, -1)
    bos = input_ids.new_tensor(config.window_opening)
    eos = input_ids.new_tensor(config.eos_token_id).flatten()[:1]
    windows = plan_windows(sentence_ids, size - 2, whole_up_to)
    # A document's own two ends already have their marks.
    first = {window.row: window for window in reversed(windows)}
    last = {window.row: window for window in windows}
    joined = None
    for batch in window_batches(windows, input_ids.device):
        heads = [bos[: window != first[window.row]] for window in batch]
        framed = [
            torch.cat([head, window.of(input_ids), eos[: window != last[window.row]]])
            for head, window in zip(heads, batch, strict=True)
        ]
        states = encode(*padded(framed, config.pad_token_id))
        if joined is None:
            joined = states.new_zeros(*input_ids.shape, states.shape[-1])
        for head, (row, start, end), encoded in zip(heads, batch, states, strict=True):
            joined[row, start:end] = encoded[len(head) :][: end - start]
    if joined is None:
        raise ValueError("The attention mask leaves no token to encode.")
    return joined
