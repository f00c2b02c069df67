"""Whether a text is in English."""

import regex

from hf_hiergnn.document.words import FUNCTION_WORDS, unicode_words

LATIN, LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Letter}")
_SAMPLED_CHARACTERS, _LEAST_WORDS = 20_000, 8
# English prose is about 40% function words. Its neighbours share a few, such as "a" and "in".
_SURELY_ENGLISH = 0.25


def is_in_another_script(text: str) -> bool:
    """Tell whether most of a text's letters are not Latin."""
    return not text.isascii() and 2 * len(LATIN.findall(text)) < len(LETTER.findall(text))


def foreign_language(text: str) -> str | None:
    """Return the code of a text's language, or None if it is English or too short to tell."""
    # The middle, since a cover or an abstract may be in a second language.
    sample = text[max(len(text) - _SAMPLED_CHARACTERS, 0) // 2 :][:_SAMPLED_CHARACTERS]
    words = [word for word in unicode_words(sample) if word.isalpha() and len(word) > 1]
    english = sum(word in FUNCTION_WORDS for word in words)
    if len(words) < _LEAST_WORDS or english >= _SURELY_ENGLISH * len(words):
        return None
    import py3langid  # Its model is slow to load, and English prose never needs it.

    language = py3langid.classify(sample)[0]
    return None if language in ("en", "zxx") else language
