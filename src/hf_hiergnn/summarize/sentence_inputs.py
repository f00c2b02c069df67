"""A graph's sentences and layout from the `Document`, for a tokenizer that has no line breaks."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.record import Document, Role
from hf_hiergnn.models.vocabulary import cut
from hf_hiergnn.summarize.excerpts import Reader, sentence_numbers
from hf_hiergnn.summarize.generation_options import task_settings

FROM_DOCUMENT = "document"  # the value of `sentences` in a config's summarization settings
_PADDING = {"sentence_ids": -1, "sentence_layout": 0}


def takes_document_sentences(model: PreTrainedModel) -> bool:
    """Tell whether a model's graph was trained on the sentences of the `Document`."""
    has_graph = getattr(model.config, "graph_layers", 0) > 0
    return has_graph and task_settings(model).get("sentences") == FROM_DOCUMENT


def sentence_inputs(
    reader: Reader, text: str, tokens: int, starts: Sequence[int] = ()
) -> dict[str, list[Any]]:
    """Return `sentence_ids` and `sentence_layout` for a prefixed text that is cut at `tokens`.

    `starts` gives the offsets of sentences other than the parser's.
    """
    source = text.removeprefix(reader.prefix)
    places = cut(reader.whole(source).places, tokens)
    return of_document(parse(source), places, starts)


def of_document(
    document: Document, places: list[int | None], starts: Sequence[int] = ()
) -> dict[str, list[Any]]:
    """Return those inputs for tokens at `places`. A prefix is in no sentence."""
    own = [sentence.start for sentence in document.sentences]
    numbers = sentence_numbers(places, list(starts or own))
    first = next((index for index, place in enumerate(places) if place is not None), 0)
    numbers[:first] = [-1] * first
    layout, paragraph = [], None
    for start in (starts or own)[: numbers[-1] + 1]:
        sentence = document.sentences[max(bisect_right(own, start) - 1, 0)]
        layout.append([int(sentence.paragraph != paragraph), int(sentence.role is Role.HEADING)])
        paragraph = sentence.paragraph
    return {"sentence_ids": numbers, "sentence_layout": layout or [[1, 0]]}


def batch_of(
    rows: Sequence[dict[str, Any]], device: torch.device | None = None
) -> dict[str, Tensor]:
    """Pad whichever of those inputs the rows have into tensors."""
    return {
        name: pad_sequence([torch.as_tensor(row[name]) for row in rows], True, padding).to(device)
        for name, padding in _PADDING.items()
        if name in rows[0]
    }
