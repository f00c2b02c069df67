"""The few best of a vocabulary's scores, without comparing them one at a time."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_BLOCK = 256


def best_scores(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Exactly `torch.topk`. Only the blocks with the highest maxima can hold the best scores."""
    blocks = scores.shape[-1] // _BLOCK
    if not scores.is_cpu or scores.dim() != 2 or blocks < 4 * (k + 1):
        return torch.topk(scores, k)
    maxima = scores[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(2)
    starts = maxima.topk(k + 1).indices * _BLOCK
    in_blocks = starts[..., None] + torch.arange(_BLOCK, device=scores.device)
    rest = torch.arange(blocks * _BLOCK, scores.shape[1], device=scores.device)
    candidates = torch.cat([in_blocks.flatten(1), rest.expand(len(scores), -1)], 1)
    values, picks = scores.gather(1, candidates).topk(k + 1)
    # The order that `topk` gives to equal scores depends on the whole row.
    tied = ~(values[:, :-1] > values[:, 1:]).all(1)
    values, places = values[:, :k].contiguous(), candidates.gather(1, picks[:, :k])
    if tied.any():
        values[tied], places[tied] = scores[tied].topk(k)
    return values, places


class FastRanking(TorchFunctionMode):
    """Serves beam search's call of `topk`, in this thread alone."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.topk and len(args) == 1 and kwargs.keys() == {"k"}:
            return torch.return_types.topk(best_scores(*args, **kwargs))
        return function(*args, **kwargs or {})
