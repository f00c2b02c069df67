"""Refusing the weights of a run that diverged."""

import torch
from transformers import PreTrainedModel

# float16's largest number. No trained weight comes near it, and one step at a wild rate does.
_LARGEST_WEIGHT = 65504
_SAMPLED_VALUES = 256


@torch.no_grad()
def refuse_diverged(model: PreTrainedModel, name: str, thorough: bool = False) -> None:
    """Raise if a model has weights that are NaN, infinite or absurdly large.

    Divergence spoils whole tensors, so a few values of each show it, and a mapped file stays
    unread. `thorough` reads them all.
    """
    weights = [each for each in model.parameters() if each.is_floating_point() and not each.is_meta]
    samples = (each if thorough else each.flatten()[-_SAMPLED_VALUES:] for each in weights)
    if broken := sum(not (each.float().abs() <= _LARGEST_WEIGHT).all() for each in samples):
        raise ValueError(
            f"The training of {name} diverged: {broken} of its {len(weights)} tensors hold NaN or "
            "huge values. Use an earlier checkpoint, or train again with a lower learning rate."
        )
