"""Which source sentences matter, and which of them each summary sentence drew on."""

from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_hiergnn.compat import twin_of
from hf_hiergnn.document.parser import Outline
from hf_hiergnn.document.sentences import Span, sentence_spans
from hf_hiergnn.explain.excerpt import Excerpt, Reader, sentence_numbers
from hf_hiergnn.fast.runner import Encoding, Runner
from hf_hiergnn.graph.best_tree import best_parents
from hf_hiergnn.graph.reasoning import importance

# A sentence is a source if it gets this share of the attention that the strongest one gets.
_SOURCE_SHARE = 0.25
_MOST_SOURCES = 3
_LAYERS = 2


def sentence_entries(outline: Outline, **columns: list[Any]) -> list[dict[str, Any]]:
    return [
        {"text": outline[index], "start": each.start, "end": each.end}
        | {name: values[index] for name, values in columns.items()}
        | {"section": outline.sections[each.section].heading, "page": each.page, "role": each.role}
        for index, each in enumerate(outline.sentences)
    ]


def tree_of(
    runner: Runner, reader: Reader, outline: Outline, known: Encoding | None
) -> tuple[list[float], list[int | None]] | None:
    """Each sentence's importance and its parent, by the graph over the whole text."""
    if not getattr(runner.model.config, "has_tree", False):
        return None
    whole, count = reader.whole(outline.text), len(outline.sentences)
    # A heading's or an item's marker goes with it.
    ends = [0, *(each.end for each in outline.sentences[:-1])]
    gaps = (
        outline.text[end : each.start] for end, each in zip(ends, outline.sentences, strict=True)
    )
    starts = [
        each.start - len(gap.lstrip()) for each, gap in zip(outline.sentences, gaps, strict=True)
    ]
    numbers = sentence_numbers(whole.places, starts)
    numbers[-1] = count - 1  # The last sentence may have no token of its own.
    trees = runner.graph(whole.ids, numbers, known).trees or ()
    return importance(trees)[0, :count].tolist(), best_parents(trees[-1], count)


def attention_between_sentences(
    runner: Runner,
    reader: Reader,
    outline: Outline,
    excerpt: Excerpt,
    encoding: Encoding,
    summary: str,
) -> Tensor:
    """[summary sentences, source sentences], the decoder's attention as it writes `summary`."""
    model = _returning_attention(runner.model)
    ids, offsets = reader.vocabulary.encode_summary(summary, excerpt.text)
    room = getattr(model.config, "max_position_embeddings", len(ids))
    labels = torch.tensor([ids[:room]], device=model.device)
    with runner.own_code():
        layers = model(
            encoder_outputs=encoding.output,
            attention_mask=encoding.mask,
            decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels),
            output_attentions=True,
            use_cache=False,
        ).cross_attentions
    weights = torch.stack([layer[0].float().mean(0) for layer in layers[-_LAYERS:]]).mean(0).cpu()
    summary_places = [end - 1 if end > start else None for start, end in offsets[:room]]
    return (
        _membership(summary_places, sentence_spans(summary)).T
        @ weights[:, : len(excerpt.places)]
        @ _membership(excerpt.places, [each[:2] for each in outline.sentences])
    )


def _returning_attention(model: PreTrainedModel) -> PreTrainedModel:
    twin = twin_of(model)
    if not getattr(model.config, "auto_classes", None):
        twin.set_attn_implementation("eager")  # A stock model on SDPA returns no weights.
    return twin


def _membership(places: list[int | None], spans: list[Span]) -> Tensor:
    """[tokens, sentences]. Special tokens soak up attention, and belong to no sentence."""
    starts = torch.tensor([start for start, _ in spans], dtype=torch.long)
    own = torch.tensor([-1 if place is None else place for place in places])
    numbers = (torch.searchsorted(starts, own, right=True) - 1).clamp(min=0)
    return ((numbers[:, None] == torch.arange(len(spans))) & (own[:, None] >= 0)).float()


def strongest(attention: Tensor) -> list[int]:
    values, indices = attention.topk(min(_MOST_SOURCES, len(attention)))
    return indices[values >= _SOURCE_SHARE * values[0]].tolist()
