"""Checking what a decoder made of key sentences. One that is in doubt gives way to its source."""

from collections.abc import Mapping
from itertools import chain

import torch

from hf_hiergnn.cross_encoders import CPU
from hf_hiergnn.document.record import Document
from hf_hiergnn.document.sentences import ends_a_sentence, split_sentences
from hf_hiergnn.document.words import NEGATION, content_stems
from hf_hiergnn.selection.context import refers_back
from hf_hiergnn.selection.ranking import Ranking, folded
from hf_hiergnn.stopping import stopping_between
from hf_hiergnn.summarize.decoding import Written
from hf_hiergnn.summarize.summary import SummarySentence, check_sentences
from hf_hiergnn.support.matching import Matcher
from hf_hiergnn.support.mentions import Wording, mentions_in

Rewrites = Mapping[int, list[SummarySentence]]  # by the sentence that they stand for

_NEARLY_A_COPY = 0.7  # of its word pairs


def checked_rewrites(
    ranking: Ranking, written: list[Written], verify: bool, device: torch.device = CPU
) -> Rewrites:
    """Match a brief's written sentences to their sources, and keep those that can be trusted."""
    document, matcher = ranking.document, Matcher(ranking.document)
    rewrites, quoted = dict[int, list[SummarySentence]](), set[int]()
    pairs = ((one, text) for one in written for text in split_sentences(one.text))
    for one, text in stopping_between(pairs):
        if not (sources := matcher.evidence(text, one.part.sentences)):
            continue
        sentence = SummarySentence(text, sources, ranking.copies[sources[0]])
        rewrites.setdefault(sources[0], []).append(sentence)
        in_doubt = _invents(text, one, matcher) or _distorts(text, document, sources[0])
        if in_doubt or folded(text) == folded(document.spoken(sources[0])):
            quoted.add(sources[0])
    kept = {index: own for index, own in rewrites.items() if index not in quoted}
    if verify:
        check_sentences(matcher, chain.from_iterable(kept.values()), device)
    return {
        index: own
        for index, own in kept.items()
        if all(each.support is None or each.support["supported"] for each in own)
    }


def without_miscopies(written: Written, document: Document) -> list[str]:
    """Return a decoder's sentences, with the source in place of each that copies it wrongly.

    A sentence in the model's own words stays, since a model may have been trained to rephrase.
    """
    matcher, read = Matcher(document), written.part.excerpt.sentences_in(document)
    sentences = []
    for text in stopping_between(split_sentences(written.text)):
        sources = matcher.evidence(text, read.intersection(document.body))
        is_copied = sources and matcher.overlaps(text, sources)[1] >= _NEARLY_A_COPY
        if is_copied and (
            _invents(text, written, matcher) or _distorts(text, document, sources[0])
        ):
            text = " ".join(document.quote(sources[0]).split())
        sentences.append(text)
    return list(dict.fromkeys(sentences))


def _invents(text: str, written: Written, matcher: Matcher) -> bool:
    """Tell whether a sentence has a content word, name, number or quotation that was not read."""
    # News has taught the decoder to add "officials say", whoever said it.
    known = set(content_stems(written.part.excerpt.text))
    return not known.issuperset(content_stems(text)) or bool(matcher.missing(text))


def _distorts(text: str, document: Document, source: int) -> bool:
    """Tell whether a written sentence is broken, or has lost what its source's sense rests on."""
    original, speaker = document.spoken(source), document.sentences[source].speaker
    # A figure from another sentence may have been spliced on to this one's subject.
    numbers = (each for each in mentions_in(text) if each.kind == "number")
    return (
        not all(map(Wording(original).has, numbers))
        or bool(NEGATION.search(text)) != bool(NEGATION.search(original))
        or (speaker is not None and not text.startswith(f"{speaker}:"))
        or not all(folded(document.text_of(at)) in folded(text) for at in document.lead_ins(source))
        or (refers_back(text) and not refers_back(original))
        or not (ends_a_sentence(text) and ends_a_sentence(original))
        or text.count("(") != text.count(")")
    )
