"""Characters that a tokenizer cannot hold, such as T5's "<" and "Ł"."""

import re
import unicodedata
from collections import defaultdict

from hf_hiergnn.models.vocabulary import Vocabulary

_ALWAYS_HELD = re.compile(r"[A-Za-z0-9\s]")
# The loss of a bullet or an emoji changes no meaning. That of these categories may.
_MEANINGFUL = ("L", "M", "N", "Sm", "Sc", "Pd")
_LEADING, _TRAILING = "\"'“‘([", "\"'”’)].,;:!?"
_LEAST_LETTERS, _MOST_NAMED = 3, 12


def lost_characters(text: str, vocabulary: Vocabulary) -> list[str]:
    """List a text's meaningful characters that do not survive encoding and decoding."""
    beside_digits = set(re.findall(r"(?<=\d)\S|\S(?=\d)", text))
    return [
        character
        for character in dict.fromkeys(_ALWAYS_HELD.sub("", text))
        if (character in beside_digits or unicodedata.category(character).startswith(_MEANINGFUL))
        and not _survives(character, vocabulary)
    ]


def _survives(character: str, vocabulary: Vocabulary) -> bool:
    found = _round_trip(character, vocabulary).casefold()
    # "ﬁ" means what "fi" does, but "10⁵" is not "105".
    changes_value = unicodedata.category(character) == "No"
    same = character if changes_value else unicodedata.normalize("NFKC", character)
    return character.casefold() in found or same.casefold() in found


def _round_trip(text: str, vocabulary: Vocabulary) -> str:
    return " ".join(vocabulary.decode(vocabulary.encode(text).ids, text).split())


def with_lost_characters(summary: str, source: str, vocabulary: Vocabulary) -> str:
    """Respell each word that a summary copied without some characters, as the source has it.

    A word stays as it is if the source leaves a doubt, as when it has both "5%" and "<5%".
    """
    if not (lost := set(lost_characters(source, vocabulary))):
        return summary
    spellings: dict[str, set[str]] = defaultdict(set)  # by what the model saw of them
    intact = []
    for word in _words(source, lost):
        if lost.isdisjoint(word):
            intact.append(word)
        else:
            spellings[_round_trip(word, vocabulary)].add(word)
    others = " ".join(intact)
    sure = {
        seen: words.pop()
        for seen, words in spellings.items()
        if len(words) == 1
        and seen in summary
        and (len(seen) >= _LEAST_LETTERS or any(map(str.isdigit, seen)))
        and not re.search(_whole(seen), others)
    }
    if not sure:
        return summary
    pattern = "|".join(map(_whole, sorted(sure, key=len, reverse=True)))
    # A lost sign that stood apart leaves its space behind.
    return re.sub(rf"(?:(?<=[( ]) )?({pattern})", lambda match: sure[match[1]], summary)


def _words(text: str, lost: set[str]) -> list[str]:
    """Split a text into words without their punctuation. A lost sign stays with its figure."""
    signs = re.escape("".join(lost))
    words = re.findall(rf"[{re.escape(_LEADING)}]*[{signs}]+ (?=[^\w\s]?\d)\S+|\S+", text)
    return [word.lstrip(_LEADING).rstrip(_TRAILING) for word in words]


def _whole(word: str) -> str:
    """Return a pattern for a word that is not part of a longer word or figure."""
    return rf"(?<!\w)(?<!\d[.,]){re.escape(word)}(?!\w|[.,]\d)"


def character_warnings(source: str, vocabulary: Vocabulary) -> list[str]:
    """Name the characters that the model could not read, since it may also have rephrased."""
    if not (lost := lost_characters(source, vocabulary)):
        return []
    named = " ".join(lost[:_MOST_NAMED]) + (" and more" if lost[_MOST_NAMED:] else "")
    return [
        f"The model cannot read these characters: {named}. Check the figures and names that "
        "have them."
    ]
