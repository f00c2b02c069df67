"""Warning of a text that is not in the model's language.

A checkpoint does not say which language it knows, so its vocabulary is taken as evidence.
"""

from collections import Counter

from hf_hiergnn.document.language import LATIN, LETTER, foreign_language, is_in_another_script
from hf_hiergnn.document.words import FUNCTION_WORDS
from hf_hiergnn.models.vocabulary import Vocabulary

_OTHER_SCRIPT = (
    "Most of the text is not in the script of the model's language, so do not trust this."
)
_OTHER_LANGUAGE = (
    "The text seems to be in another language ({}), and the model knows English, so do not trust "
    "this."
)
_SAMPLED_ENTRIES, _LEAST_SHARE_OF_ENTRIES = 2000, 0.1
_LEAST_WHOLE = 0.95


def language_warnings(text: str, vocabulary: Vocabulary) -> list[str]:
    """Warn if a text is in a script or a language for which the vocabulary was not made."""
    if is_in_another_script(text):
        return [] if _has_other_scripts(vocabulary) else [_OTHER_SCRIPT]
    language = foreign_language(text)
    return [_OTHER_LANGUAGE.format(language)] if language and _is_english(vocabulary) else []


def _is_english(vocabulary: Vocabulary) -> bool:
    """Tell whether English function words are single tokens, and other scripts are absent."""
    spaced = [f" {word}" for word in FUNCTION_WORDS if len(word) > 2]
    encoded = vocabulary.backend.encode_batch(spaced, add_special_tokens=False)
    whole = sum(len(each.ids) == 1 for each in encoded)
    return whole >= _LEAST_WHOLE * len(spaced) and not _has_other_scripts(vocabulary)


def _has_other_scripts(vocabulary: Vocabulary) -> bool:
    size = vocabulary.backend.get_vocab_size()
    ids = [[id_] for id_ in range(0, size, max(size // _SAMPLED_ENTRIES, 1))]
    worded = filter(LETTER.search, vocabulary.backend.decode_batch(ids))
    latin = Counter(bool(LATIN.search(entry)) for entry in worded)
    return latin[False] >= _LEAST_SHARE_OF_ENTRIES * latin.total()
