"""What a sentence needs beside it, if it is not to mislead out of its place."""

import re
from typing import NamedTuple

from hf_hiergnn.document.record import Document
from hf_hiergnn.document.sentences import ends_a_sentence, is_fragment

CONNECTIVE = re.compile(
    r"(?:Additionally|Also|As a result|Consequently|Finally|First|For example|For instance|Further"
    r"|Furthermore|However|In addition|In contrast|In particular|Indeed|Instead|Lastly|Likewise"
    r"|Moreover|Nevertheless|Nonetheless|Second|Similarly|Specifically|Therefore|Third|Thus"
    r"|As (?:previously |we )?(?:noted|mentioned|discussed|stated)"
    r"(?: above| earlier| previously)?), (?=\w)"
)
# "That" also opens a clause ("found that total spending rose"), where it refers to nothing. "This
# report" and "this Agreement" are the document itself.
_REFERS_BACK = re.compile(
    r"(?:\w+, |(?:and|but|so) )?(?:that|he|she|his|her|they|their|its|both|the latter)\b"
    r"|(?:\w+, |(?:and|but|so) )?it\b(?! (?:is|was|\w+s) \w+ (?:to|that)\b| follows)"
    r"|(?:(?!that )\S+ ){0,4}(?:this|these|those|such)\b(?! (?-i:[A-Z])| (?:as|who|that|with|act"
    r"|article|bill|paper|report|study|work|title|section|statement|testimony|year|quarter|week"
    r"|month|document|proposal|review|reasons|is an?)\b)"
    r"|.*\b(?:at|by|during|for|from|in|of|since) that (?:total|amount|time|year|date|figure"
    r"|period)\b",
    re.IGNORECASE,
)
_REPORTS_A_CLAIM = re.compile(
    r"\b(?:according to|said|says|told|(?:stat|argu|alleg|believ)e[sd]"
    r"|(?:claim|contend|assert|maintain|insist)(?:s|ed)|submit(?:s|ted) that)\b",
    re.IGNORECASE,
)
_REBUTS = re.compile(
    r"(?:However|But|Yet|Nevertheless|Nonetheless|In fact)\b|(?:\S+ ){1,5}however\b"
    r"|(?:We|I|The Court) (?:disagrees?|rejects?|(?:do(?:es)? not|cannot) (?:agree|accept))"
)
_MOST_ANTECEDENTS = 2
_FRAGMENT_WEIGHT, _UNFINISHED_WEIGHT, _DANGLING_WEIGHT, _CONNECTIVE_WEIGHT = 0.02, 0.6, 0.4, 0.7


class Faults(NamedTuple):
    """A model's chances that a sentence does not belong in a summary as it stands."""

    junk: float = 0.0  # a disclaimer, a citation, a table's note, broken speech or no sentence
    dangling: float = 0.0  # It cannot be understood without an earlier sentence.

    @property
    def weight(self) -> float:
        """A weight, up to 1, that falls once a fault is more likely than not.

        Smaller chances are mostly noise, and heeding them lost key facts on validation documents.
        A sentence that dangles still says something, so it loses less than junk.
        """
        return min(1, 2 * (1 - self.junk)) * min(1, 1.5 - self.dangling)


def refers_back(sentence: str) -> bool:
    """Guess whether a sentence needs the one before it."""
    return bool(_REFERS_BACK.match(sentence))


def with_context(document: Document, index: int) -> list[int]:
    """List a sentence with what it depends on: its lead-in, its antecedent and its rebuttal.

    The antecedent is taken to be the sentence before. On GUM's discourse trees that is right more
    often than the parent in HierGNN's latent tree.
    """
    unit = [index]
    while len(unit) <= _MOST_ANTECEDENTS and needs_antecedent(document, unit[0]):
        if (before := _neighbour(document, unit[0], -1)) is None:
            break
        unit.insert(0, before)
    after, is_claim = (
        _neighbour(document, index, 1),
        _REPORTS_A_CLAIM.search(document.text_of(index)),
    )
    if is_claim and after is not None and _REBUTS.match(_own_words(document, after)):
        unit.append(after)
    return sorted({at for each in unit for at in (*document.lead_ins(each), each)})


def needs_antecedent(document: Document, index: int) -> bool:
    """Tell whether a sentence refers back, to more than the lead-in that it comes with."""
    is_item = document.sentences[index].lead_in is not None
    return index != document.body[0] and not is_item and refers_back(_own_words(document, index))


def wholeness(document: Document, index: int) -> float:
    """Return a weight, up to 1, for how likely a sentence is to be a whole one."""
    text, is_item = _own_words(document, index), document.sentences[index].lead_in is not None
    # A page's footnotes can cut a sentence in two. Some corpora are all in lower case.
    is_rest = text.partition(" ")[0].islower() and not document.is_lower_case
    # An uncased backbone cannot see that a line is in capitals, as a caption or a disclaimer is.
    if text.endswith(":") or text.isupper() or (not is_item and (is_fragment(text) or is_rest)):
        return _FRAGMENT_WEIGHT
    return 1 if is_item or ends_a_sentence(text) else _UNFINISHED_WEIGHT


def independence(document: Document, index: int) -> float:
    """Return a weight, up to 1, for how well a sentence reads without the one before it."""
    if needs_antecedent(document, index):
        return _DANGLING_WEIGHT
    return _CONNECTIVE_WEIGHT if CONNECTIVE.match(_own_words(document, index)) else 1


def _own_words(document: Document, index: int) -> str:
    """Return a sentence without its speaker's name or its paragraph's number."""
    text = document.text_of(index).removeprefix(f"{document.sentences[index].speaker}:")
    return re.sub(r"^[\d.]*[\d.] ", "", " ".join(text.split()))


def _neighbour(document: Document, index: int, step: int) -> int | None:
    """Return the sentence just before or after one, if it is prose of the same section."""
    if not 0 <= index + step < len(document.sentences):
        return None
    own, other = document.sentences[index], document.sentences[index + step]
    return index + step if (own.role, own.section) == (other.role, other.section) else None
