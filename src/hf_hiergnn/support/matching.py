"""Finding a written sentence in its source by its words, with no model."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise

from hf_hiergnn.document.record import Document
from hf_hiergnn.document.words import FUNCTION_WORDS, content_stems, unicode_words

MOST_EVIDENCE = 3
_LEAST_SHARE_ADDED = 0.08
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
_NUMBER = re.compile(rf"\d+(?:[.,:]\d+)*|\b(?:{'|'.join(_NUMBER_WORDS)})\b", re.IGNORECASE)
_CAPITALISED = r"[^\W\d_a-zß-ÿа-я][\w&]*(?:[.’'-][A-Z]\w*)*"
_NAME = re.compile(rf"(?<!\w){_CAPITALISED}(?: {_CAPITALISED})*")
_QUOTATION = re.compile(r"[\"“]([^\"“”]+)(?:[\"”]|$)|(?<!\w)['‘](\w(?:[^'‘’]|['’]\w)+)['’](?!\w)")


def _value(number: str) -> str:
    return _NUMBER_WORDS.get(number.casefold()) or number.replace(",", "")


def _spaced(text: str) -> str:
    return f" {' '.join(unicode_words(text))} "


class Matcher:
    """An index of a document's words, for looking up sentences that a model or a person wrote."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._texts = [document.spoken(index) for index in range(len(document.sentences))]
        self._holders: dict[str, set[int]] = defaultdict(set)
        for index, text in enumerate(self._texts):
            for stem in content_stems(text):
                self._holders[stem].add(index)
        self._body = set(document.body)

    @cached_property
    def _words(self) -> str:
        return _spaced(self.document.text)

    @cached_property
    def _numbers(self) -> set[str]:
        text = self.document.text  # A tokenized text writes "15, 000".
        closed_up = re.sub(r"(?<=\d[.,]) (?=\d)", "", text)
        return set(map(_value, _NUMBER.findall(f"{text} {closed_up}")))

    def evidence(self, sentence: str, among: Collection[int] | None = None) -> list[int]:
        """Find the sentences that cover most of a sentence's rarer words, strongest first."""
        count = len(self._texts)
        left = {
            stem: math.log(1 + count / len(self._holders[stem]))
            for stem in sorted(set(content_stems(sentence)) & self._holders.keys())
        }
        least, pairs, found = _LEAST_SHARE_ADDED * sum(left.values()), _pairs(sentence), list[int]()
        while left and len(found) < MOST_EVIDENCE:
            gains: dict[int, float] = defaultdict(float)
            for stem, weight in left.items():
                for index in (
                    self._holders[stem]
                    if among is None
                    else self._holders[stem].intersection(among)
                ):
                    gains[index] += weight * (1 if index in self._body else 0.9)
            if not gains or (top := max(gains.values())) < least:
                break
            close = (index for index, gain in gains.items() if gain > 0.9 * top)
            # Of two sentences that hold all its words, the shorter is the source.
            best = max(
                close,
                key=lambda at: (
                    len(pairs & (own := _pairs(self._texts[at]))),
                    gains[at],
                    -len(own),
                    -at,
                ),
            )
            found.append(best)
            left = {
                stem: weight for stem, weight in left.items() if best not in self._holders[stem]
            }
        return found

    def overlaps(self, sentence: str, evidence: list[int]) -> tuple[float, float]:
        """Return the shares of its content words in the text, and its word pairs in `evidence`."""
        stems, pairs = set(content_stems(sentence)), _pairs(sentence)
        shown = set().union(*(_pairs(self._texts[index]) for index in evidence))
        known = len(stems & self._holders.keys()) / len(stems) if stems else 1.0
        return known, len(pairs & shown) / len(pairs) if pairs else known

    def is_copy(self, sentence: str, evidence: list[int]) -> bool:
        copies = (self.document.quote(at, since) for at in evidence for since in (0, *evidence))
        return any(sentence.split() == each.split() for each in copies)

    def missing(self, sentence: str) -> list[str]:
        """List a sentence's names, numbers and quotations that the text lacks."""
        names = [each[0] for each in _NAME.finditer(sentence) if self._lacks_name(each)]
        numbers = [each for each in _NUMBER.findall(sentence) if _value(each) not in self._numbers]
        quoted = (double or single for double, single in _QUOTATION.findall(sentence))
        quotations = [each for each in quoted if each.strip() and _spaced(each) not in self._words]
        return list(
            dict.fromkeys(names + numbers + [each for each in quotations if unicode_words(each)])
        )

    def _lacks_name(self, name: re.Match[str]) -> bool:
        words = [word for word in unicode_words(name[0]) if word not in FUNCTION_WORDS]
        if name.start() == 0 and name[0].istitle() and " " not in name[0]:
            # Any word has a capital here, so another form of it will do.
            return not all(stem in self._holders for stem in content_stems(name[0]))
        return not all(f" {word} " in self._words for word in words)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(unicode_words(text)))
