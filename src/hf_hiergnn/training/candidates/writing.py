"""Writing diverse candidate summaries, for a ranking loss to put in order."""

import json

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList, PreTrainedModel

from hf_hiergnn.checkpoints.identity import weights_fingerprint
from hf_hiergnn.fast.engine import FastEngine
from hf_hiergnn.fast.runner import Runner
from hf_hiergnn.summarize.generation_options import generation_settings

Tokens = list[int]

_DIVERSITY_PENALTY = 1.0  # Liu et al., 2022
_DOCUMENTS_AT_ONCE = 8


class HammingDiversity(LogitsProcessor):
    """Makes a document's greedy rows differ, as in diverse beam search (Vijayakumar et al., 2018).

    A token costs `penalty` for each earlier row of the same document that takes it at this step.
    """

    def __init__(self, rows_per_document: int, penalty: float, end_ids: Tensor) -> None:
        self.rows_per_document, self.penalty, self.end_ids = rows_per_document, penalty, end_ids

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        by_document = scores.view(-1, self.rows_per_document, scores.shape[-1])
        running = ~torch.isin(input_ids[:, 1:], self.end_ids).any(1)
        costs = (self.penalty * running).view(-1, self.rows_per_document).to(scores.dtype)
        taken = input_ids.new_zeros(costs.shape)
        for row in range(self.rows_per_document):
            by_document[:, row].scatter_add_(1, taken[:, :row], -costs[:, :row])
            taken[:, row] = by_document[:, row].max(1).indices
        return scores


class CandidateWriter:
    """Writes `count` summaries of each source with the model's own settings, by greedy search."""

    def __init__(self, model: PreTrainedModel, count: int, precision: str) -> None:
        self.count, self.config = count, _greedy_settings(model)
        self._runner = Runner(FastEngine(model), precision)

    def fingerprint(self) -> str:
        """Name everything that the candidates depend on, besides their sources."""
        model, settings = self._runner.model, self.config.to_diff_dict()
        settings |= {name: value for name, value in vars(model.config).items() if "graph_" in name}
        settings.pop("transformers_version", None)
        weights = weights_fingerprint(list(model.parameters()))
        return json.dumps([weights, settings, self.count, self._runner.precision], sort_keys=True)

    def __call__(self, sources: list[Tokens]) -> list[list[Tokens]]:
        """Return each source's distinct candidates, in the form of labels."""
        model = self._runner.model
        was_training = model.training
        try:
            model.eval()
            return self._write(sources)
        finally:
            model.train(was_training)

    @torch.no_grad()
    def _write(self, sources: list[Tokens]) -> list[list[Tokens]]:
        end_ids = torch.tensor(self.config.eos_token_id, device=self._runner.model.device).flatten()
        diversity = LogitsProcessorList([HammingDiversity(self.count, _DIVERSITY_PENALTY, end_ids)])
        candidates = []
        for first in range(0, len(sources), _DOCUMENTS_AT_ONCE):
            batch = sources[first : first + _DOCUMENTS_AT_ONCE]
            written = self._runner.generate_copies(
                batch, self.count, self.config, logits_processor=diversity
            )
            for rows in written[:, 1:].split(self.count):  # without the decoder's start token
                distinct = dict.fromkeys(_through_end(row, end_ids) for row in rows)
                candidates.append(list(map(list, distinct)))
        return candidates


def _greedy_settings(model: PreTrainedModel) -> GenerationConfig:
    config = generation_settings(model, {}).config
    vars(config).update(
        num_beams=1,
        num_return_sequences=1,
        do_sample=False,
        use_cache=True,
        return_dict_in_generate=False,
        early_stopping=False,
        length_penalty=1.0,
    )
    return config


def _through_end(row: Tensor, end_ids: Tensor) -> tuple[int, ...]:
    """Drop the padding after a row's end token."""
    ends = torch.isin(row, end_ids).nonzero()
    return tuple(row[: int(ends[0]) + 1 if len(ends) else None].tolist())
