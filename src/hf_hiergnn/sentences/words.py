"""Words, as ROUGE counts them and in any script."""

from collections.abc import Callable
from functools import cache, lru_cache
from types import SimpleNamespace

import regex
from rouge_score import tokenize

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_UNICODE_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


@cache
def _stem() -> Callable[[str], str]:
    """Stemming is nearly all of `rouge-score`'s tokenizing time, and words recur."""
    from nltk.stem.porter import PorterStemmer  # Slow, and summarizing never needs it.

    return lru_cache(maxsize=100_000)(PorterStemmer().stem)


def rouge_words(text: str, stem: bool = True) -> list[str]:
    """Lower-cased runs of a-z and 0-9, by `rouge-score`'s own rule."""
    return tokenize.tokenize(text, SimpleNamespace(stem=_stem()) if stem else None)


def unicode_words(text: str) -> list[str]:
    """Unstemmed. Each Chinese or Japanese character counts as one."""
    return _UNICODE_WORD.findall(text.casefold())
