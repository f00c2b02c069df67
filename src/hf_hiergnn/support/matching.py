"""Finding a written sentence in its source by its words, with no model."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice, pairwise, product

from hf_hiergnn.document.record import Document, Role
from hf_hiergnn.document.tables import Row, table_rows
from hf_hiergnn.document.words import content_stems, count_words, unicode_words
from hf_hiergnn.support.mentions import Wording, mentions_in

MOST_EVIDENCE = 3
_LEAST_SHARE_ADDED, _NEIGHBOUR_SHARE = 0.08, 0.25
_SENTENCES_BEFORE, _OPENING_SENTENCES = 2, 3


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
        self._wording = Wording(document.text)

    def evidence(self, sentence: str, among: Collection[int] | None = None) -> list[int]:
        """Find the sentences that cover most of a sentence's rarer words, strongest first."""
        left = self._weights(sentence)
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

    def premise(self, sentence: str, evidence: list[int], words: int) -> str:
        """Join the evidence with its neighbours and the next best matches, up to `words`."""
        shared: dict[int, float] = defaultdict(float)
        for stem, weight in self._weights(sentence).items():
            for index in self._holders[stem]:
                shared[index] += weight
        best = max(shared.values(), default=1.0)
        for index, first in product(range(len(self._texts)), evidence):
            shared[index] += _NEIGHBOUR_SHARE * best / max(abs(index - first), 1)
        chosen = list(evidence)
        words -= sum(count_words(self._texts[index]) for index in chosen)
        for index in sorted(shared.keys() - set(evidence), key=lambda at: (-shared[at], at)):
            if (words := words - count_words(self._texts[index])) < 0:
                break
            chosen.append(index)
        lead_ins = (each for index in evidence for each in self.document.lead_ins(index))
        return " ".join(" ".join(map(self._in_full, sorted({*chosen, *lead_ins}))).split())

    @cached_property
    def _rows(self) -> dict[int, Row]:
        return table_rows(self.document)

    def _in_full(self, index: int) -> str:
        """Return a sentence with its speaker, or a table's row with its headings."""
        return self._rows[index].text if index in self._rows else self._texts[index]

    def _weights(self, sentence: str) -> dict[str, float]:
        """Weigh the stems that a sentence shares with the text by how rare they are there."""
        return {
            stem: math.log(1 + len(self._texts) / len(self._holders[stem]))
            for stem in sorted(set(content_stems(sentence)) & self._holders.keys())
        }

    def overlaps(self, sentence: str, evidence: list[int]) -> tuple[float, float]:
        """Return the shares of its content words in the text, and its word pairs in `evidence`."""
        stems, pairs = set(content_stems(sentence)), _pairs(sentence)
        shown = set().union(*(_pairs(self._texts[index]) for index in evidence))
        known = len(stems & self._holders.keys()) / len(stems) if stems else 1.0
        return known, len(pairs & shown) / len(pairs) if pairs else known

    def is_copy(self, sentence: str, evidence: list[int]) -> bool:
        """Tell whether a sentence is one of its evidence, as a summary would quote it."""
        copies = [self.document.quote(at, since) for at in evidence for since in (0, *evidence)]
        copies += map(self._in_full, evidence)
        return any(sentence.split() == each.split() for each in copies)

    def missing(self, sentence: str) -> list[str]:
        """List a sentence's names, numbers and quotations that the text lacks."""
        return [each.text for each in mentions_in(sentence) if not self._wording.has(each)]

    def grounded(self, sentence: str, evidence: list[int]) -> tuple[list[int], list[str]]:
        """Look for a sentence's names, numbers and quotations in its evidence.

        A name that merely stands somewhere in the text is no evidence. It must stand with
        something else that the sentence says, or where a reader would look for who is meant.

        Returns:
            The evidence with any such places added, and what none of it has.
        """
        mentions = mentions_in(sentence)
        exact = [each.text for each in mentions if each.kind in ("name", "number")]
        said = self._weights(sentence).keys() - set(content_stems(" ".join(exact)))
        shared = Counter(index for stem in sorted(said) for index in sorted(self._holders[stem]))
        related = [index for index, _ in shared.most_common()]
        kept = evidence[:1] + [index for index in evidence[1:] if index in related]
        places = dict.fromkeys([*kept, *self._context(kept), *related])
        wordings = {index: Wording(self._in_full(index)) for index in places}
        missing = []
        for mention in mentions:
            if not self._wording.has(mention):
                missing.append(mention.text)
            elif mention.text in exact:
                place = next((at for at in places if wordings[at].has(mention, True)), None)
                if place is None:
                    missing.append(mention.text)
                elif place not in kept:
                    kept.append(place)
        return kept, missing

    def _context(self, evidence: list[int]) -> Iterator[int]:
        """Yield the evidence's lead-ins, neighbours and headings, and its file's opening."""
        document = self.document
        for index in evidence:
            own = document.sentences[index]
            yield from document.lead_ins(index)
            yield from range(max(index - _SENTENCES_BEFORE, 0), min(index + 2, len(self._texts)))
            path, earlier = document.section_path(own.section), document.sentences[:index]
            for at, each in enumerate(earlier):
                if each.role is Role.HEADING and each.section in path:
                    yield at
            in_file = (at for at in document.body if document.sentences[at].file == own.file)
            yield from islice(in_file, _OPENING_SENTENCES)


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(unicode_words(text)))
