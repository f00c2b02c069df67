"""Which source sentences matter, and which of them each summary sentence drew on."""

from bisect import bisect_right
from copy import deepcopy
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.fast.runner import Runner
from hf_hiergnn.graph.best_tree import best_parents
from hf_hiergnn.graph.reasoning import importance
from hf_hiergnn.sentences.excerpt import Excerpt, Reader
from hf_hiergnn.sentences.lines import Span
from hf_hiergnn.sentences.text import sentence_spans
from hf_hiergnn.sentences.vocabulary import Vocabulary

# A sentence is a source if it gets this share of the attention that the strongest one gets.
_SOURCE_SHARE = 0.25
_MOST_SOURCES = 3
_LAYERS = 2


def sentence_entries(source: str, spans: list[Span], **columns: list[Any]) -> list[dict[str, Any]]:
    return [
        {"text": source[start:end], "start": start, "end": end}
        | {name: values[index] for name, values in columns.items()}
        for index, (start, end) in enumerate(spans)
    ]


def explain(runner: Runner, reader: Reader, excerpt: Excerpt, summary: str) -> dict[str, Any]:
    """The graph covers the whole text. Attention covers the `excerpt` that the decoder read."""
    whole, vocabulary = reader.whole(excerpt.source), reader.vocabulary
    encoded = runner.encode(*runner.batch([excerpt.ids]))
    has_tree = bool(getattr(encoded, "trees", None))
    if has_tree:
        graph = encoded if whole.ids == excerpt.ids else runner.encode(*runner.batch([whole.ids]))
        spans = _spans_of(whole, graph.sentence_ids[0].tolist())
    else:
        spans = sentence_spans(whole.source)

    written = sentence_spans(summary)
    attention = _attention_between_sentences(runner, vocabulary, encoded, excerpt, spans, summary)
    parents: list[int | None] = [None] * len(spans)
    if has_tree:
        scores, parents = importance(graph.trees)[0], best_parents(graph.trees[-1], len(spans))
    else:
        scores = attention.sum(0) / attention.sum().clamp(min=1e-9)
    return {
        "sentences": sentence_entries(whole.source, spans, score=scores.tolist(), parent=parents),
        "sources": [
            {"text": summary[start:end], "sentences": _strongest(row)}
            for (start, end), row in zip(written, attention, strict=True)
        ],
    }


def _spans_of(whole: Excerpt, sentence_ids: list[int]) -> list[Span]:
    """The model's own sentences, as spans without the space around them."""
    source, starts = whole.source, [0]
    previous_end = 0
    for sentence, place in zip(sentence_ids, whole.places, strict=True):
        if sentence == len(starts):
            starts.append(previous_end)
        if place is not None:
            previous_end = place + 1
    spans = []
    for start, end in pairwise([*starts, len(source)]):
        first = end - len(source[start:end].lstrip())
        spans.append((first, first + len(source[start:end].strip())))
    return spans


def _attention_between_sentences(
    runner: Runner,
    vocabulary: Vocabulary,
    encoded: BaseModelOutput,
    excerpt: Excerpt,
    spans: list[Span],
    summary: str,
) -> Tensor:
    """[summary sentences, source sentences], the decoder's attention as it writes `summary`."""
    model = _returning_attention(runner.model)
    ids, offsets = vocabulary.encode_summary(summary, excerpt.text)
    room = getattr(model.config, "max_position_embeddings", len(ids))
    labels = torch.tensor([ids[:room]], device=model.device)
    layers = model(
        encoder_outputs=encoded,
        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels),
        output_attentions=True,
        use_cache=False,
    ).cross_attentions
    weights = torch.stack([layer[0].float().mean(0) for layer in layers[-_LAYERS:]]).mean(0).cpu()
    summary_places = [end - 1 if end > start else None for start, end in offsets[:room]]
    return (
        _membership(summary_places, sentence_spans(summary)).T
        @ weights
        @ _membership(excerpt.places, spans)
    )


def _returning_attention(model: PreTrainedModel) -> PreTrainedModel:
    """A stock model on SDPA returns no weights. Its eager twin shares its tensors."""
    if getattr(model.config, "auto_classes", None) or model.config._attn_implementation == "eager":
        return model
    twin = deepcopy(model, {id(each): each for each in (*model.parameters(), *model.buffers())})
    twin.set_attn_implementation("eager")
    return twin


def _membership(places: list[int | None], spans: list[Span]) -> Tensor:
    """[tokens, sentences]. Special tokens soak up attention, and belong to no sentence."""
    starts = [start for start, _ in spans]
    members = torch.zeros(len(places), len(spans))
    for token, place in enumerate(places):
        if place is not None and spans:
            members[token, max(bisect_right(starts, place) - 1, 0)] = 1
    return members


def _strongest(attention: Tensor) -> list[int]:
    values, indices = attention.topk(min(_MOST_SOURCES, len(attention)))
    return indices[values >= _SOURCE_SHARE * values[0]].tolist()
