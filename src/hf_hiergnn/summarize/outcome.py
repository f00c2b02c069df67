"""Telling an empty summary that is an answer from one that is a failure."""

from hf_hiergnn.questions.wording import UNTOUCHED
from hf_hiergnn.results import Results, SummaryResult

NOTHING_WRITTEN = (
    "The model wrote an empty summary. Its weights may be damaged, or the length may be too short."
)
_NO_SENTENCE_FITS = "No sentence fits in"


def no_sentence_fits(words: int) -> str:
    """Return the warning for a length that leaves a summary empty."""
    return f"{_NO_SENTENCE_FITS} {words} words."


def failure_of(result: SummaryResult) -> str | None:
    """Say why a result holds no summary. None means that it does, or that a query missed."""
    if "error" in result:
        return result["error"]
    warning = result.get("warning", "")
    if result["summary_text"].strip() or UNTOUCHED in warning:
        return None
    return warning if _NO_SENTENCE_FITS in warning else NOTHING_WRITTEN


def failure_among(results: Results) -> str | None:
    """Say why none of one text's results holds a summary. None means that one does."""
    failures = list(map(failure_of, results))
    return failures[0] if all(failures) else None
