"""Choosing what the decoder reads of a document that is too long for it."""

from bisect import bisect_left

from hf_hiergnn.inference.excerpt import Excerpt
from hf_hiergnn.sentences.lines import Span
from hf_hiergnn.sentences.text import sentence_spans
from hf_hiergnn.sentences.tfidf import centrality


def key_sentences(whole: Excerpt, limit: int) -> list[Span]:
    spans = sentence_spans(whole.source)
    scores = centrality([whole.source[start:end] for start, end in spans])
    places = [place for place in whole.places if place is not None]
    room = limit - (len(whole.ids) - len(places))
    chosen: list[Span] = []
    for index in sorted(range(len(spans)), key=lambda index: -scores[index]):
        cost = bisect_left(places, spans[index][1]) - bisect_left(places, spans[index][0])
        if cost <= room or not chosen:
            chosen.append(spans[index])
            room -= cost
    return sorted(chosen)
