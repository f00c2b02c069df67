"""Words, as ROUGE counts them and in any script."""

from collections.abc import Callable
from functools import cache, lru_cache
from types import SimpleNamespace

import regex
from rouge_score import tokenize

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_UNICODE_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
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
def _stem() -> Callable[[str], str]:
    """Stemming is nearly all of `rouge-score`'s tokenizing time, and words recur."""
    from nltk.stem.porter import PorterStemmer  # Slow, and a plain summary never needs it.

    return lru_cache(maxsize=100_000)(PorterStemmer().stem)


def rouge_words(text: str, stem: bool = True) -> list[str]:
    """Lower-cased runs of a-z and 0-9, by `rouge-score`'s own rule."""
    return tokenize.tokenize(text, SimpleNamespace(stem=_stem()) if stem else None)


def content_stems(text: str) -> list[str]:
    return [_stem()(word) for word in unicode_words(text) if word not in FUNCTION_WORDS]


def unicode_words(text: str) -> list[str]:
    """Unstemmed. Each Chinese or Japanese character counts as one."""
    return _UNICODE_WORD.findall(text.casefold())
