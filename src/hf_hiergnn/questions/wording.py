"""What a query asks for, judged by its wording."""

import re
from enum import Enum, auto

from hf_hiergnn.document.words import WORD, content_stems

UNTOUCHED = "The text does not touch on the query, or not in words like its own."

_OF_THE_REQUEST = (
    "summarize summarise summary describe explain tell give discuss discussion talk say said think "
    "thought mention regarding concerning text document report paper article meeting please main"
)
# What any text has, and the graph was trained to find.
_OF_MAIN_POINTS = (
    "key important point takeaway overview gist finding found conclusion conclude decision decide "
    "agree action item next step outcome result made make taken reached happen"
)
_AUXILIARY = (
    r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|shall|should|may|must)"
    r"(?:n['’]t)?\b"
)
_FOR_A_DETAIL = re.compile(r"\W*(?:who|whom|whose|when|where|why|how|which)\b", re.IGNORECASE)
_QUESTION = re.compile(
    rf"{_FOR_A_DETAIL.pattern}|\W*(?:what\b|{_AUXILIARY})|.*\?", re.IGNORECASE | re.DOTALL
)
_FOR_AN_ACCOUNT = re.compile(
    r"^\W*(?:(?:please|can you|could you) )*(?:summari[sz]e|describe|explain|outline|list)\b"
    r"|\btell me about\b|\bwhat\b.*\b(?:discuss|debat|talk|(?:say|said|think|thought) "
    r"(?:about|of|on|regarding)\b)",
    re.IGNORECASE,
)
_THE_WRITER = re.compile(
    r"\bthe (?:company|firm|business|organi[sz]ation|charity|authors|researchers)\b", re.IGNORECASE
)


class Kind(Enum):
    """What a query asks for."""

    SUMMARY = auto()  # "What decisions were made?"
    TOPIC = auto()  # "What was said about the budget?", or just "budget"
    FACT = auto()  # "How large is the budget?"


def kind_of(query: str) -> Kind:
    """Tell whether a query asks for a summary, for the passages on a topic, or for a fact."""
    is_general = set(terms_of(query)) <= set(content_stems(_OF_MAIN_POINTS))
    if is_general and not (_FOR_A_DETAIL.match(query) or is_yes_or_no(query)):
        return Kind.SUMMARY
    if _QUESTION.match(query) and not _FOR_AN_ACCOUNT.search(query):
        return Kind.FACT
    return Kind.SUMMARY if is_general else Kind.TOPIC


def is_yes_or_no(query: str) -> bool:
    return bool(re.match(rf"\W*{_AUXILIARY}", query, re.IGNORECASE))


def writer_in(query: str) -> str | None:
    """Return what a query calls the text's writer, such as "the company", if it does."""
    return found[0] if (found := _THE_WRITER.search(query)) else None


def terms_of(query: str) -> list[str]:
    """Return the stems of a query's subject, without the words that only make it a request."""
    return sorted(set(content_stems(query)) - set(content_stems(_OF_THE_REQUEST)))


def names_among(words: list[str], query: str) -> list[str]:
    """Return those of a query's words that it writes as names, with a capital."""
    first, *rest = WORD.findall(query) or [""]
    # A capital says nothing of the first word, or where every word has one.
    has_lower_case = any(word.islower() for word in rest)
    return [word for word in words if has_lower_case and word != first and word != word.lower()]
