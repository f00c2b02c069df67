"""How a sentence is built, as opposed to what it is about. Not in the paper.

A sentence encoder is trained to keep only the subject in its last layer, where a list of keywords
looks like a finding. Its middle layers still tell them apart.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.groups import positions_in, start_of_run, sum_of_kind
from hf_hiergnn.models.pooling import mean_by_sentence, sentence_count

FORM_PARTS = 3
FAULTS = ("junk", "dangling")
_OPENING_TOKENS = 3


def forms_of(
    states: Float[Tensor, "batch tokens width"], sentence_ids: Int[Tensor, "batch tokens"]
) -> Float[Tensor, "batch sentences parts_x_width"]:
    """Join the means of each sentence's states: of all, of its opening, and of its last token."""
    depth = positions_in(sentence_ids) - start_of_run(sentence_ids)
    lengths = sum_of_kind((sentence_ids >= 0).long(), sentence_ids.clamp(min=0))
    # A sentence stands between [CLS] and [SEP].
    parts = depth >= 0, (depth > 0) & (depth <= _OPENING_TOKENS), depth == lengths - 2
    count = sentence_count(sentence_ids)
    return torch.cat(
        [mean_by_sentence(states, sentence_ids.where(each, -1), count)[0] for each in parts], -1
    )


class FaultClassifier(nn.Module):
    """Gives a sentence's form a logit for each of `FAULTS`.

    It is fitted to labelled sentences, apart from the head. Its weights are buffers, since a
    summary's loss gives them no gradient.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(len(FAULTS), width))
        self.register_buffer("bias", torch.zeros(len(FAULTS)))

    def forward(self, forms: Tensor) -> Tensor:
        return nn.functional.linear(forms, self.weight.to(forms.dtype), self.bias.to(forms.dtype))
