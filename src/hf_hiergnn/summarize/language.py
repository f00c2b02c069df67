"""Warning of a text that is not in the model's language.

A checkpoint does not say which language it knows, so its vocabulary is taken as evidence.
"""

from collections import Counter

import regex

from hf_hiergnn.document.words import FUNCTION_WORDS, unicode_words
from hf_hiergnn.models.vocabulary import Vocabulary

_OTHER_SCRIPT = (
    "Most of the text is not in the script of the model's language, so do not trust this."
)
_OTHER_LANGUAGE = (
    "The text seems to be in another language ({}), and the model knows English, so do not trust "
    "this."
)
_LATIN, _LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Letter}")
_SAMPLED_ENTRIES, _LEAST_SHARE_OF_ENTRIES = 2000, 0.1
_SAMPLED_CHARACTERS, _LEAST_WORDS = 20_000, 8
# English prose is about 40% function words. Its neighbours share a few, such as "a" and "in".
_SURELY_ENGLISH, _LEAST_WHOLE = 0.25, 0.95


def language_warnings(text: str, vocabulary: Vocabulary) -> list[str]:
    """Warn if a text is in a script or a language for which the vocabulary was not made."""
    if not text.isascii() and 2 * len(_LATIN.findall(text)) < len(_LETTER.findall(text)):
        return [] if _has_other_scripts(vocabulary) else [_OTHER_SCRIPT]
    # The middle, since a cover or an abstract may be in a second language.
    sample = text[max(len(text) - _SAMPLED_CHARACTERS, 0) // 2 :][:_SAMPLED_CHARACTERS]
    words = [word for word in unicode_words(sample) if word.isalpha() and len(word) > 1]
    english = sum(word in FUNCTION_WORDS for word in words)
    if len(words) < _LEAST_WORDS or english >= _SURELY_ENGLISH * len(words):
        return []
    if not _is_english(vocabulary):
        return []
    import py3langid  # Its model is slow to load, and English prose never needs it.

    language = py3langid.classify(sample)[0]
    return [] if language in ("en", "zxx") else [_OTHER_LANGUAGE.format(language)]


def _is_english(vocabulary: Vocabulary) -> bool:
    """Tell whether English function words are single tokens, and other scripts are absent."""
    spaced = [f" {word}" for word in FUNCTION_WORDS if len(word) > 2]
    encoded = vocabulary.backend.encode_batch(spaced, add_special_tokens=False)
    whole = sum(len(each.ids) == 1 for each in encoded)
    return whole >= _LEAST_WHOLE * len(spaced) and not _has_other_scripts(vocabulary)


def _has_other_scripts(vocabulary: Vocabulary) -> bool:
    size = vocabulary.backend.get_vocab_size()
    ids = [[id_] for id_ in range(0, size, max(size // _SAMPLED_ENTRIES, 1))]
    worded = filter(_LETTER.search, vocabulary.backend.decode_batch(ids))
    latin = Counter(bool(_LATIN.search(entry)) for entry in worded)
    return latin[False] >= _LEAST_SHARE_OF_ENTRIES * latin.total()
