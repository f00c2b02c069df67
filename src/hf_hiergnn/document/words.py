"""Splitting text into words and counting them, in any script."""

from collections.abc import Callable
from functools import cache, lru_cache
from types import SimpleNamespace

import regex
from rouge_score import tokenize

# These scripts put no space between words. A Chinese or Japanese character counts as one word,
# and in the alphabets of South-East Asia a letter with its marks is the smallest safe unit.
_IDEOGRAPH = r"\p{Han}\p{Hiragana}\p{Katakana}"
_UNSPACED_LETTER = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = _IDEOGRAPH + _UNSPACED_LETTER
WORD = regex.compile(rf"[{_IDEOGRAPH}]|[{_UNSPACED_LETTER}]\p{{M}}*|[^\W_{_UNSPACED}]+")
_COUNTED_UNSPACED = regex.compile(rf"(?:[{_IDEOGRAPH}]|[{_UNSPACED_LETTER}]{{1,5}})\p{{P}}*")
_NOT_LATIN = regex.compile(r"((?:[^\P{L}\p{Latin}]\p{M}*)+)")
NEGATION = regex.compile(
    r"\b(?:no|not|never|cannot|neither|nor|none|nobody|nothing|nowhere|without)\b|n['’]t\b",
    regex.IGNORECASE,
)
FUNCTION_WORDS = frozenset(
    """a about above after again against all also although am an and any are as at be because been
    before being below between both but by can could d did do does doing down during each few for
    from further had has have having he her here hers him his how however i if in into is it its
    itself just ll m may me might more most much must my no nor not now of off on once only or other
    our out over own re s same shall she should since so some such t than that the their them then
    there these they this those though through to too under until up us ve very was we were what
    when where whether which while who whom why will with would yet you your""".split()
)


@cache
def _stemmer() -> Callable[[str], str]:
    """Return a Porter stemmer with a cache, since stemming is most of ROUGE's time."""
    from nltk.stem.porter import PorterStemmer  # Slow to import, and not always needed.

    return lru_cache(maxsize=100_000)(PorterStemmer().stem)


def count_words(text: str) -> int:
    """Count words as a word processor does: between spaces, and each Chinese character as one.

    In Thai and its neighbours, five characters count as a word.
    """
    return len((text if text.isascii() else _COUNTED_UNSPACED.sub(" x ", text)).split())


def rouge_words(text: str, stem: bool = True) -> list[str]:
    """Return the lower-cased runs of a-z and 0-9, by `rouge-score`'s own rule."""
    return tokenize.tokenize(text, SimpleNamespace(stem=_stemmer()) if stem else None)


def any_script_words(text: str) -> list[str]:
    """Return `rouge_words`, together with the words in other scripts that it would drop."""
    pieces = _NOT_LATIN.split(text)  # Every second one is in another script.
    return [
        word
        for at, piece in enumerate(pieces)
        for word in (unicode_words if at % 2 else rouge_words)(piece)
    ]


def content_stems(text: str) -> list[str]:
    """Return the stems of all words but English function words."""
    return [_stemmer()(word) for word in unicode_words(text) if word not in FUNCTION_WORDS]


def unicode_words(text: str) -> list[str]:
    """Return the case-folded words of a text in any script, unstemmed."""
    return WORD.findall(text.casefold())
