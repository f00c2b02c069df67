"""What a request costs, so that one that would hold the model too long is refused at once."""

import math
from collections.abc import Mapping
from typing import Any

from transformers import PreTrainedModel

from hf_hiergnn.serving.protocol import Asked
from hf_hiergnn.summarize.excerpts import TOKENS_A_WORD
from hf_hiergnn.summarize.generation_options import generation_settings
from hf_hiergnn.summarize.options import Options, overridden

# Reading is done in parallel, and for a long text by a small model. Writing is neither.
_CHARACTERS_READ_FOR_A_TOKEN = 100


def cost_of(asked: Asked, model: PreTrainedModel, defaults: Mapping[str, Any]) -> int:
    """Count the tokens that a request may write, and add its reading in the same unit."""
    options = Options.of(overridden(defaults, asked.options))
    written = int(TOKENS_A_WORD * (options.words or 0))
    if model.can_generate():
        config = generation_settings(model, options.for_generate).config
        written = max(config.num_beams, config.num_return_sequences) * (
            written or config.max_length
        )
    read = (math.ceil(len(text) / _CHARACTERS_READ_FOR_A_TOKEN) for text in asked.texts)
    return len(asked.texts) * written + sum(read)


def check_cost(cost: int, limit: int, setting: str) -> None:
    """Raise if a cost is over the limit, which the operator can raise with `setting`."""
    if cost > limit:
        raise ValueError(
            f"The request costs {cost:,} (texts × beams × length in tokens, and 1 for every "
            f"{_CHARACTERS_READ_FOR_A_TOKEN} characters), and the limit is {limit:,}. Ask for less "
            f"at a time, or raise {setting}."
        )
