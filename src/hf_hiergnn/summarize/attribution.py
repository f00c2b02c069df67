"""Which source sentences matter, and which of them each written sentence drew on."""

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_hiergnn.compat import twin_of
from hf_hiergnn.document.record import Document, Span
from hf_hiergnn.document.sentences import sentence_spans
from hf_hiergnn.fast.runner import Encoding, Runner
from hf_hiergnn.graph.parents import Parent, parents_in
from hf_hiergnn.graph.reasoning import importance
from hf_hiergnn.stopping import stop_if_asked, stopping_between
from hf_hiergnn.summarize.decoding import Request, Written
from hf_hiergnn.summarize.excerpts import Excerpt, Reader, sentence_numbers
from hf_hiergnn.summarize.sentence_inputs import batch_of, of_document, takes_document_sentences
from hf_hiergnn.summarize.summary import Summary

# A sentence is a source if it gets this share of the attention that the strongest one gets.
_SOURCE_SHARE = 0.25
_MOST_SOURCES = 3
_LAYERS = 2


def match_sources(summary: Summary, excerpt: Excerpt) -> None:
    """Give each written sentence its sources, by its words, among the sentences that were read."""
    read = excerpt.sentences_in(summary.document)
    for sentence in stopping_between(summary.sentences):
        sentence.sources = summary.matcher.evidence(sentence.text, read)


def explain(summary: Summary, written: Written | None, request: Request) -> None:
    """Add the scores and the tree and, for a single pass, where the decoder looked."""
    runner, reader, document = request.runner, request.reader, summary.document
    is_ranked, encoding = bool(summary.scores), written.encoding if written else None
    if written and encoding is not None:
        attention = _attention_between_sentences(
            runner, reader, document, written.part.excerpt, encoding, written.text
        )[: len(summary.sentences)]
        shares = attention.sum(0) / attention.sum().clamp(min=1e-9)
        summary.scores = dict(enumerate(shares.tolist()))
        for sentence, row in zip(summary.sentences, attention, strict=True):
            sentence.attended = _strongest(row)
    if tree := _tree(runner, reader, document, encoding):
        importances, summary.parents = tree
        if not is_ranked:
            summary.scores = dict(enumerate(importances))
    else:
        summary.parents = [None] * len(document.sentences)


def _tree(
    runner: Runner, reader: Reader, document: Document, known: Encoding | None
) -> tuple[list[float], list[Parent]] | None:
    """Return each sentence's importance and parent in the whole text, if the model has a tree."""
    if not getattr(runner.model.config, "has_tree", False):
        return None
    whole, count = reader.whole(document.text), len(document.sentences)
    # A heading's or an item's marker goes with it.
    ends = [0, *(each.end for each in document.sentences[:-1])]
    gaps = (
        document.text[end : each.start] for end, each in zip(ends, document.sentences, strict=True)
    )
    starts = [
        each.start - len(gap.lstrip()) for each, gap in zip(document.sentences, gaps, strict=True)
    ]
    sentences = {"sentence_ids": sentence_numbers(whole.places, starts)}
    if takes_document_sentences(runner.model):
        sentences = of_document(document, whole.places)
    sentences["sentence_ids"][-1] = count - 1  # The last sentence may have no token of its own.
    given = batch_of([sentences], runner.model.device)
    trees = runner.graph(whole.ids, known, **given).trees or ()
    stop_if_asked()
    return importance(trees)[0, :count].tolist(), parents_in(trees[-1], count)


def _attention_between_sentences(
    runner: Runner,
    reader: Reader,
    document: Document,
    excerpt: Excerpt,
    encoding: Encoding,
    summary: str,
) -> Tensor:
    """Return the decoder's attention as it writes, as [summary sentences, source sentences]."""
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
        @ _membership(excerpt.places, [each[:2] for each in document.sentences])
    )


def _returning_attention(model: PreTrainedModel) -> PreTrainedModel:
    twin = twin_of(model)
    if not getattr(model.config, "auto_classes", None):
        # A stock model on SDPA returns no weights. T5's decoder has a config of its own.
        for part in (twin, twin.get_decoder()):
            if isinstance(part, PreTrainedModel):
                part.set_attn_implementation("eager")
    return twin


def _membership(places: list[int | None], spans: list[Span]) -> Tensor:
    """Return a 0/1 matrix of [tokens, sentences]. Special tokens belong to no sentence."""
    starts = torch.tensor([start for start, _ in spans], dtype=torch.long)
    own = torch.tensor([-1 if place is None else place for place in places])
    numbers = (torch.searchsorted(starts, own, right=True) - 1).clamp(min=0)
    return ((numbers[:, None] == torch.arange(len(spans))) & (own[:, None] >= 0)).float()


def _strongest(attention: Tensor) -> dict[int, float]:
    """Return the most attended sentences, each with its share of the attention."""
    shares = attention / attention.sum().clamp(min=1e-9)
    values, indices = shares.topk(min(_MOST_SOURCES, len(attention)))
    kept = values >= _SOURCE_SHARE * values[0]
    return dict(zip(indices[kept].tolist(), values[kept].tolist(), strict=True))
