"""Making a tiny model write given texts."""

import torch
from transformers import LogitsProcessor

from support import tiny


class Copies(LogitsProcessor):
    """One text for each row of a batch."""

    def __init__(self, texts):
        self.rows = [tiny.bart_tokenizer()(text).input_ids for text in texts]

    def __call__(self, input_ids, scores):
        forced = torch.full_like(scores, -torch.inf)
        for row, ids in zip(forced, self.rows, strict=True):
            row[ids[min(input_ids.shape[1], len(ids)) - 1]] = 0
        return forced if scores.isfinite().sum() > len(scores) else scores


def saying(text):
    return {"logits_processor": [Copies([text])], "num_beams": 1, "min_length": 0}
