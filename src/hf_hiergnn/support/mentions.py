"""The names, numbers and quotations of a sentence, and whether a text has them."""

import re
from functools import cached_property
from typing import Literal, NamedTuple

from hf_hiergnn.document.words import FUNCTION_WORDS, content_stems, unicode_words

_NUMBER_WORDS = {
    word: str(number)
    for words, numbers in (
        ("two three four five six seven eight nine ten eleven twelve", range(2, 13)),
        ("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        ("hundred thousand million billion trillion", (100, 10**3, 10**6, 10**9, 10**12)),
    )
    for word, number in zip(words.split(), numbers, strict=True)
}
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_NUMBER = re.compile(rf"\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_NUMBER_WORDS)})\b", re.IGNORECASE)
_CAPITALISED = r"[^\W\d_a-zß-ÿа-я][\w&]*(?:[.’'-][A-Z]\w*)*"
_NAME = re.compile(rf"(?<!\w){_CAPITALISED}(?: {_CAPITALISED})*")
_QUOTATION = re.compile(r"[\"“]([^\"“”]+)(?:[\"”]|$)|(?<!\w)['‘](\w(?:[^'‘’]|['’]\w)+)['’](?!\w)")
# These owe their capital to opening a sentence.
_OPENER = re.compile(
    r"(?:\w+ly|Later|Earlier|Still|Thus|Instead|Meanwhile|Overall|Afterwards?|Furthermore|Moreover"
    r"|Ne[a-z]+theless|Nonetheless|Therefore),|(?:Despite|According|Following|Prior|Regardless"
    r"|Notwithstanding|Unlike|Without|Among|Due)\b"
)


class Mention(NamedTuple):
    """Words that a faithful sentence must have taken from its source."""

    text: str
    kind: Literal["name", "opening word", "number", "quotation"]


def mentions_in(sentence: str) -> list[Mention]:
    """List a sentence's names, numbers and quotations."""
    opener, found = _OPENER.match(sentence), []
    for name in _NAME.finditer(sentence, opener.end() if opener else 0):
        if content_stems(name[0]) and name[0].casefold() not in _NUMBER_WORDS:
            opens = name.start() == 0 and name[0].istitle() and name[0].isalpha()
            found.append(Mention(name[0], "opening word" if opens else "name"))
    found += [Mention(each, "number") for each in _NUMBER.findall(sentence)]
    quoted = (double or single for double, single in _QUOTATION.findall(sentence))
    found += [Mention(each, "quotation") for each in quoted if unicode_words(each)]
    return list(dict.fromkeys(found))


class Wording:
    """A text in which mentions are looked up, whatever their case and punctuation."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _words(self) -> str:
        return _spaced(self._text)

    @cached_property
    def _stems(self) -> set[str]:
        return set(content_stems(self._text))

    @cached_property
    def _numbers(self) -> set[str]:
        closed_up = re.sub(r"(?<=\d[.,]) (?=\d)", "", self._text)  # A tokenized text has "15, 000".
        scales = [_SHORT_SCALES[each] for each in re.findall(r"\d(k|m|bn?)\b", self._text.lower())]
        return set(map(_value, _NUMBER.findall(f"{self._text} {closed_up}") + scales))

    def has(self, mention: Mention, in_short: bool = False) -> bool:
        """Tell whether the text has a mention. With `in_short`, a name's last word will do."""
        if mention.kind == "number":
            return _value(mention.text) in self._numbers
        if mention.kind == "quotation":
            return _spaced(mention.text) in self._words
        if mention.kind == "opening word":  # Any word has a capital there, so any form will do.
            return self._stems.issuperset(content_stems(mention.text))
        words = [word for word in _spaced(mention.text).split() if word not in FUNCTION_WORDS]
        return all(f" {word} " in self._words for word in words[-1 if in_short else 0 :])


def _value(number: str) -> str:
    digits = _NUMBER_WORDS.get(number.casefold()) or number.replace(",", "")
    return digits.rstrip("0").rstrip(".") if digits.count(".") == 1 else digits


def _spaced(text: str) -> str:
    without_dots = re.sub(r"(?<=\b[^\W\d])\.(?=[^\W\d]\b)", "", text)  # "U.K." is "UK".
    return f" {' '.join(unicode_words(without_dots))} "
