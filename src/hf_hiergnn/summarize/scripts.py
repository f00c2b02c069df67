"""Whether a model has been made for a text's script."""

from collections import Counter

import regex

from hf_hiergnn.models.vocabulary import Vocabulary

_LATIN, _LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Letter}")
_SAMPLED_ENTRIES, _LEAST_SHARE_OF_ENTRIES = 2000, 0.1


def is_foreign(text: str, vocabulary: Vocabulary) -> bool:
    """A vocabulary shows its languages: one for English has few entries in any other script."""
    if text.isascii() or 2 * len(_LATIN.findall(text)) >= len(_LETTER.findall(text)):
        return False
    size = vocabulary.backend.get_vocab_size()
    ids = [[id_] for id_ in range(0, size, max(size // _SAMPLED_ENTRIES, 1))]
    worded = filter(_LETTER.search, vocabulary.backend.decode_batch(ids))
    latin = Counter(bool(_LATIN.search(entry)) for entry in worded)
    return latin[False] < _LEAST_SHARE_OF_ENTRIES * latin.total()
