"""Sentence boundaries in text."""

import re
from collections.abc import Iterator
from itertools import pairwise

import nupunkt
import regex

from hf_hiergnn.document.record import Span
from hf_hiergnn.document.words import FUNCTION_WORDS, count_words

MAX_SENTENCE_WORDS = 100

# Unicode's other sentence terminators, such as "。", "।" and "؟", never mark an abbreviation.
SURE_STOPS = "".join(
    regex.findall(r"(?![!?])\p{Sentence_Break=STerm}", "".join(map(chr, range(0x10000))))
)
STOPS = ".!?…" + SURE_STOPS
CLOSERS = "\"'”’»)]」』）"

# A full stop after one of these does not end a sentence.
ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof rev gen col lt sgt capt cpl maj adm gov sen rep st mt ft jr sr messrs "
    "jan feb aug sept sep oct nov dec vs fig figs eq vol pp al cf approx ref refs".split()
)

# A footnote's mark may follow the stop.
_ENDING = re.compile(
    rf"[{STOPS}][{re.escape(CLOSERS)}]*(\[\^?[\w,–-]{{1,9}}\])*$|[a-z)]{{3}}\.[\d¹²³⁰⁴-⁹]{{1,3}}$"
)


def ends_a_sentence(text: str) -> bool:
    """Tell whether a text ends with a sentence's closing punctuation."""
    return bool(_ENDING.search(text.rstrip()[-48:]))


def is_fragment(text: str) -> bool:
    """Tell whether a text is too short for a sentence, as a label or a byline is."""
    return text.isascii() and count_words(text) < (3 if ends_a_sentence(text) else 8)


def attach_full_stops(text: str) -> str:
    """Remove the space that CNN/DailyMail's summaries have before each full stop."""
    return re.sub(r" (?=\.(?:\s|$))", "", text)


BULLET = re.compile(r"[•·▪◦●■►]|[-*+–](?=\s|$)")
# A doubtful marker may also be a decimal number or an initial.
LIST_MARKER = re.compile(
    rf"(?P<bullet>{BULLET.pattern})|(?:#{{1,6}}|\(?\d{{1,3}}[.)]|\(?(?:[a-z]|[ivx]{{2,4}})\)"
    r"|(?P<doubtful>\d+(?:\.\d+)+\.?|\(?(?:[ivx]{2,4}|[a-zA-Z])[.)]))(?=\s|$)"
)
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")
LINE = re.compile(r"\S(?:[^\n]*\S)?")

# Hard wrapping happens between these widths. The slack allows for proportional fonts.
_NARROWEST_WRAP, _WIDEST_WRAP, _WRAP_SLACK = 48, 160, 0.8


def opens_an_item(text: str) -> bool:
    """Tell whether a text opens with what can only be a list's marker."""
    return bool((marker := LIST_MARKER.match(text)) and not marker["doubtful"])


def _paragraph_lines(text: str) -> Iterator[list[Span]]:
    """Yield the spans of each paragraph's lines, without the space around them."""
    edges = [0, *(gap.end() for gap in _PARAGRAPH_BREAK.finditer(text)), len(text)]
    for start, end in pairwise(edges):
        if lines := [line.span() for line in LINE.finditer(text, start, end)]:
            yield lines


def prose_blocks(text: str) -> Iterator[Span]:
    """Yield the paragraphs, headings and list items of plain text, which no sentence crosses."""
    for lines in _paragraph_lines(text):
        width = min(max(_NARROWEST_WRAP, *(end - start for start, end in lines)), _WIDEST_WRAP)
        block_start = lines[0][0]
        for (start, end), (next_start, next_end) in pairwise(lines):
            in_list = LIST_MARKER.match(text, block_start) is not None
            if _ends_block(text[start:end], text[next_start:next_end], width, in_list):
                yield block_start, end
                block_start = next_start
        yield block_start, lines[-1][1]


def _ends_block(line: str, following: str, width: int, in_list: bool) -> bool:
    """Tell whether the line break between two lines was meant, and is no mere wrapping."""
    next_word_had_room = len(line) + 1 + len(following.split(maxsplit=1)[0]) <= _WRAP_SLACK * width
    if opens_an_item(following):
        return in_list or next_word_had_room or line[-1] in STOPS + CLOSERS + ":;"
    if LIST_MARKER.match(following) and line[-1] in (".:;" if in_list else ":;"):
        return True
    carries_on = following[0].islower() or following[0] in "([,.;" or line[-1] in ",-"
    return (next_word_had_room or len(line) > _WIDEST_WRAP) and not carries_on


_SPACE = re.compile(r"\s")
_SURE_STOP = re.compile(f"[{SURE_STOPS}]+[{re.escape(CLOSERS)}]*")
# nupunkt learnt from legal text, in which words such as "cold" abbreviate the names of reporters.
_PLAIN_WORD_AND_STOP = re.compile(r" ([a-z]{3,24})\.(?= +[A-Z])")
_LAST_WORD_BEFORE_DETACHED_STOP = re.compile(r"(\w+) \.$")
_ALSO_SHORTENED = {"esp", "etc", "excl", "incl", "resp", "viz"}
_STOP_AND_FOOTNOTE_MARK = regex.compile(
    r"(?:(?:\b(?P<word>[a-z]{1,24}))?[.!?][\"”’)]?(?:\[\^?\w{1,4}(?:[,–-] ?\d{1,3})*\])+"
    r"|(?:\b(?P<word>[a-z]{3,24})|[)%])\.[\"”’]?[\d¹²³⁰⁴-⁹]{1,3}(?:[,–-]\d{1,3})*)"
    r"(?= +[\"“‘(]?[A-Z]| *$)"
)
_PARAGRAPH_NUMBER = re.compile(r"[\"“‘(]?\d{1,3}(?:\.\d{1,3})*\.")
_GLUED_STOP = regex.compile(
    r"(?:(?<![\w.@/\\`-])(?P<word>[\w.,'’-]{0,40}?(?:\p{Ll}{2}|\p{Lu}{2}|\d))|[)%\]”’])(?P<stop>[.!?][”’)]?)"
    r"(?=[\"“‘]?(?P<next>\p{Lu}\p{Ll}+|[AI](?=[ ’']))(?![\w@/(`]|\.\w)(?P<after> \p{Ll}+)?)"
)
_GOES_ON = (" or", " to", " as")
_SPACED_STOP = re.compile(r"[.!?]\W? +\W?[A-Z]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# Text without spaces is capped too: a long run of characters counts as several words.
_WORD = re.compile(r"\S{1,24}")


def sentence_spans(text: str) -> list[Span]:
    """Return the span of each sentence, in order. Only white space lies between the spans."""
    return [span for block in prose_blocks(text) for span in block_sentences(text, *block)]


def block_sentences(text: str, first: int, last: int) -> list[Span]:
    """Return the spans of the sentences in the block `text[first:last]`."""
    # Every kind of space reads alike, so wrapping and no-break spaces move no boundary.
    block = _SPACE.sub(" ", text[first:last])
    pieces = _rejoined(block, _punctuated(block))
    return [
        span for start, end in pieces for span in split_overlong(text, first + start, first + end)
    ]


def split_sentences(text: str) -> list[str]:
    """Split a text into its sentences."""
    return [text[start:end] for start, end in sentence_spans(text)]


def _punctuated(block: str) -> Iterator[Span]:
    """Cut a block after each stop that ends a sentence."""
    cuts = {0, len(block)}
    cuts.update(end for _, end in nupunkt.sentence_spans(block))
    cuts.update(stop.end() for stop in _SURE_STOP.finditer(block))
    stops = _PLAIN_WORD_AND_STOP.finditer(block)
    cuts.update(stop.end() for stop in stops if stop[1] not in ABBREVIATIONS | _ALSO_SHORTENED)
    for stop in _glued_stops(block):
        cuts.difference_update(range(stop - 2, stop + 2))
        cuts.update((0, stop))
    for mark in _STOP_AND_FOOTNOTE_MARK.finditer(block):
        if mark["word"] not in ABBREVIATIONS | _ALSO_SHORTENED:
            cuts.difference_update(range(mark.start() + 1, mark.end()))
            cuts.add(mark.end())
    for start, end in pairwise(sorted(cuts)):
        piece = block[start:end]
        if stripped := piece.strip():
            first = end - len(piece.lstrip())
            yield first, first + len(stripped)


def _glued_stops(block: str) -> list[int]:
    """Find the ends of sentences that scraping left with no space after them.

    A capitalized function word surely opens a sentence. Another word may end a name, as in
    "torch.Tensor", so it counts only in a block that has lost other spaces.
    """
    sure, likely, quotes, counted = [], [], 0, 0
    for stop in _GLUED_STOP.finditer(block):
        word, end = (stop["word"] or "").lower(), stop.end()
        if word in ABBREVIATIONS | _ALSO_SHORTENED:
            continue
        # A straight quotation mark closes this sentence if one is open.
        quotes, counted = quotes + block.count('"', counted, end), end
        if block[end] == '"' and quotes % 2:
            end += 1
        if stop["next"].lower() in FUNCTION_WORDS and stop["after"] not in _GOES_ON:
            sure.append(end)
        elif "." not in word and stop["after"] not in _GOES_ON:
            likely.append(end)
    has_lost_spaces = sure or len(likely) > max(1, len(_SPACED_STOP.findall(block)))
    return sure + likely if has_lost_spaces else []


def _rejoined(block: str, pieces: Iterator[Span]) -> list[Span]:
    """Undo cuts after a list number, after tokenized "et al ." and before bare punctuation."""
    spans: list[Span] = []
    unfinished = False
    for start, end in pieces:
        piece = block[start:end]
        is_stranded = end == len(block) and _PARAGRAPH_NUMBER.fullmatch(piece)
        if spans and (unfinished or is_stranded or not _LETTER_OR_DIGIT.search(piece)):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
        last_word = _LAST_WORD_BEFORE_DETACHED_STOP.search(piece[-16:])
        unfinished = bool(
            (start == 0 and LIST_MARKER.fullmatch(piece))
            or _PARAGRAPH_NUMBER.fullmatch(piece)
            or (last_word and last_word[1] in ABBREVIATIONS)
        )
    return spans


def split_overlong(text: str, start: int, end: int) -> list[Span]:
    """Cut a sentence of more than `MAX_SENTENCE_WORDS` words into equal parts."""
    if end - start <= 2 * MAX_SENTENCE_WORDS:
        return [(start, end)]
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    parts = -(-len(words) // MAX_SENTENCE_WORDS)
    edges = [len(words) * part // parts for part in range(parts + 1)]
    return [(words[first][0], words[last - 1][1]) for first, last in pairwise(edges)]
