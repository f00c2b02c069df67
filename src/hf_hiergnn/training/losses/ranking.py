"""The ranking loss of BRIO (Liu et al., 2022)."""

from dataclasses import dataclass
from typing import Any

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.models.bart.modeling_bart import shift_tokens_right

from hf_hiergnn.models.graph_config import HierGNNConfig
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.summarize.generation_options import generation_settings
from hf_hiergnn.training.losses.base import Examples, Loss, Step

_SOURCE_INPUTS = (
    "input_ids",
    "attention_mask",
    "sentence_ids",
    "sentence_layout",
    "global_attention_mask",
)


@dataclass
class RankingLoss(Loss):
    """Teaches a model to give the better of two summaries the higher score (Liu et al., 2022).

    It owns the column `candidates`: for each row, lists of token ids in the form of labels, the
    best first. `ranked_candidates` makes them. A row may have none.

    A candidate is scored as beam search scores it: its log-probability over its length to the
    power of the model's `length_penalty`. Scores are then rescaled to nats a token, so that one
    margin and one weight serve summaries of any length. The loss is the mean hinge over all pairs.

    Args:
        weight: Its weight beside the likelihood loss. 10 is about BRIO's.
        margin: By how much a candidate should beat another, for each place between them.
    """

    weight: float
    margin: float = 0.07
    columns = ("candidates",)

    def collate(self, examples: Examples) -> dict[str, Tensor]:
        count = max(1, *(len(example["candidates"]) for example in examples))
        rows = []
        for example in examples:
            rows += [torch.as_tensor(ids) for ids in example["candidates"]]
            rows += [torch.tensor([IGNORED_LABEL])] * (count - len(example["candidates"]))
        return {"candidates": pad_sequence(rows, True, IGNORED_LABEL).unflatten(0, (-1, count))}

    def __call__(self, step: Step) -> Tensor:
        candidates = step.batch["candidates"]
        lengths = (candidates != IGNORED_LABEL).sum(2)
        real = lengths > 0
        penalty = generation_settings(step.model, {}).config.length_penalty
        mean_length = (lengths.sum(1) / real.sum(1).clamp(min=1)).clamp(min=1)[:, None]
        relative = (lengths / mean_length).masked_fill(~real, 1)
        scale = mean_length * relative ** (1.0 if penalty is None else penalty)
        scores = _log_probabilities(step, candidates) / scale

        gaps, pairs = _pairs(real)
        leads = scores[:, :, None] - scores[:, None, :]
        hinges = (self.margin * gaps - leads).relu() * pairs
        if pairs.any():
            step.measures["ranking_loss"] = hinges.sum() / pairs.sum()
            step.measures["ranking_accuracy"] = ((leads > 0) & pairs).sum() / pairs.sum()
        return self.weight * step.over_labels(hinges.sum((1, 2)) / pairs.sum((1, 2)).clamp(min=1))


def _pairs(real: Tensor) -> tuple[Tensor, Bool[Tensor, "batch better worse"]]:
    """Return the places between each two candidates, and which pairs are real and in order."""
    places = torch.arange(real.shape[1], device=real.device)
    gaps = places - places[:, None]
    return gaps, (gaps > 0) & real[:, :, None] & real[:, None, :]


def _log_probabilities(step: Step, candidates: Tensor) -> Float[Tensor, "batch candidates"]:
    """Run the decoder on the candidates.

    It runs even on a batch that has none, since the other processes wait for this one's pass.
    """
    labels, config = candidates.flatten(0, 1), step.model.config
    decoder_input_ids = (
        step.model.prepare_decoder_input_ids_from_labels(labels)
        if hasattr(step.model, "prepare_decoder_input_ids_from_labels")
        else shift_tokens_right(labels, config.pad_token_id, config.decoder_start_token_id)
    )
    source = _source_inputs(step, candidates.shape[1])
    logits = step.wrapped(**source, decoder_input_ids=decoder_input_ids, use_cache=False).logits
    surprise = nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), labels.flatten(), reduction="none"
    )
    return -surprise.view(candidates.shape).sum(2)


def _source_inputs(step: Step, count: int) -> dict[str, Any]:
    """Return the source's side of a pass over `count` summaries of each document."""
    inputs = {name: step.inputs[name] for name in _SOURCE_INPUTS if name in step.inputs}
    states = step.inputs.get("encoder_outputs", [None])[0]
    if states is None and _can_reuse_encoding(step):
        states = step.outputs["encoder_last_hidden_state"]
    # Our decoders read one encoding for all of a document's rows. `DataParallel` would part them.
    is_ours = isinstance(step.model.config, HierGNNConfig)
    if not is_ours or isinstance(step.wrapped, nn.DataParallel):
        inputs = {name: value.repeat_interleave(count, 0) for name, value in inputs.items()}
        states = None if states is None else states.repeat_interleave(count, 0)
    return inputs if states is None else inputs | {"encoder_outputs": (states,)}


def _can_reuse_encoding(step: Step) -> bool:
    """Tell whether the returned token states are all that a second pass needs of the encoder."""
    config = step.model.config
    return config.model_type != "hiergnn-pointer" and getattr(config, "graph_attention", True)
