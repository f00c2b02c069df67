"""Sentence boundaries in text."""

import re
from collections.abc import Iterator
from itertools import pairwise

import nupunkt
import regex

from hf_hiergnn.sentences.lines import LIST_MARKER, Span, blocks
from hf_hiergnn.sentences.rules import ABBREVIATIONS, CLOSERS, MAX_SENTENCE_WORDS

_SPACE = re.compile(r"\s")
_CJK_STOP = re.compile(f"[。！？]+[{re.escape(CLOSERS)}]*")
# nupunkt learnt from legal text, in which words such as "cold" abbreviate the names of reporters.
_PLAIN_WORD_AND_STOP = re.compile(r" ([a-z]{3,24})\.(?= +[A-Z])")
_LAST_WORD_BEFORE_DETACHED_STOP = re.compile(r"(\w+) \.$")
_ALSO_SHORTENED = {"esp", "etc", "excl", "incl", "resp", "viz"}
_STOP_AND_FOOTNOTE_MARK = regex.compile(
    r"(?:(?:\b(?P<word>[a-z]{1,24}))?[.!?][\"”’)]?(?:\[\^?\w{1,4}(?:[,–-] ?\d{1,3})*\])+"
    r"|(?:\b(?P<word>[a-z]{3,24})|[)%])\.[\"”’]?[\d¹²³⁰⁴-⁹]{1,3}(?:[,–-]\d{1,3})*)"
    r"(?= +[\"“‘(]?[A-Z]| *$)"
)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# Text without spaces is capped too: a long run of characters counts as several words.
_WORD = re.compile(r"\S{1,24}")


def sentence_spans(text: str) -> list[Span]:
    """`(start, end)` of each sentence, in order. Only white space lies between the spans."""
    return [span for block in blocks(text) for span in block_sentences(text, *block)]


def block_sentences(text: str, first: int, last: int) -> list[Span]:
    # Every kind of space reads alike, so wrapping and no-break spaces move no boundary.
    block = _SPACE.sub(" ", text[first:last])
    pieces = _rejoined(block, _punctuated(block))
    return [span for start, end in pieces for span in capped(text, first + start, first + end)]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _punctuated(block: str) -> Iterator[Span]:
    cuts = {0, len(block)}
    cuts.update(end for _, end in nupunkt.sentence_spans(block))
    cuts.update(stop.end() for stop in _CJK_STOP.finditer(block))
    stops = _PLAIN_WORD_AND_STOP.finditer(block)
    cuts.update(stop.end() for stop in stops if stop[1] not in ABBREVIATIONS | _ALSO_SHORTENED)
    for mark in _STOP_AND_FOOTNOTE_MARK.finditer(block):
        if mark["word"] not in ABBREVIATIONS | _ALSO_SHORTENED:
            cuts.difference_update(range(mark.start() + 1, mark.end()))
            cuts.add(mark.end())
    for start, end in pairwise(sorted(cuts)):
        piece = block[start:end]
        if stripped := piece.strip():
            first = end - len(piece.lstrip())
            yield first, first + len(stripped)


def _rejoined(block: str, pieces: Iterator[Span]) -> list[Span]:
    """Undo cuts after a list number, after tokenized "et al ." and before bare punctuation."""
    spans: list[Span] = []
    unfinished = False
    for start, end in pieces:
        piece = block[start:end]
        if spans and (unfinished or not _LETTER_OR_DIGIT.search(piece)):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
        last_word = _LAST_WORD_BEFORE_DETACHED_STOP.search(piece[-16:])
        unfinished = bool(
            (start == 0 and LIST_MARKER.fullmatch(piece))
            or (last_word and last_word[1] in ABBREVIATIONS)
        )
    return spans


def capped(text: str, start: int, end: int) -> list[Span]:
    """Cut an overlong sentence into equal parts."""
    if end - start <= 2 * MAX_SENTENCE_WORDS:
        return [(start, end)]
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    parts = -(-len(words) // MAX_SENTENCE_WORDS)
    edges = [len(words) * part // parts for part in range(parts + 1)]
    return [(words[first][0], words[last - 1][1]) for first, last in pairwise(edges)]
