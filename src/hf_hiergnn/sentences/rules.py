"""What the text splitter and the token splitter both know about sentences."""

import re

MAX_SENTENCE_WORDS = 100

STOPS = ".!?…。！？"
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
    return bool(_ENDING.search(text.rstrip()[-48:]))


def is_fragment(text: str) -> bool:
    """A label, a byline or a list's short item."""
    return text.isascii() and len(text.split()) < (3 if ends_a_sentence(text) else 8)


def attach_full_stops(text: str) -> str:
    """CNN/DailyMail's summaries have a space before each."""
    return re.sub(r" (?=\.(?:\s|$))", "", text)
