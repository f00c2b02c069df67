"""What the pipeline accepts as a text."""

from collections.abc import Mapping
from typing import Any

MAX_WORDS = 200_000
MAX_CHARACTERS = 2_000_000
TEXT_COLUMNS = ("article", "document", "text")


def checked_text(item: Any, place: str = "The text") -> str:
    """`item` is a string, or a data set's row with one column of a usual name."""
    if isinstance(item, Mapping):
        names = [name for name in item if str(name).strip().lower() in TEXT_COLUMNS]
        if len(names) != 1:
            raise ValueError(
                f"Cannot tell which of the columns {list(item)} holds the text. Pass the column "
                "itself, such as dataset['body']."
            )
        item = item[names[0]]
    if not isinstance(item, str):
        raise TypeError(f"{place} must be a string, not {type(item).__name__}.")
    if len(item) > MAX_CHARACTERS or len(item.split()) > MAX_WORDS:
        raise ValueError(
            f"{place} is over the limit of {MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters. "
            "Summarize it in parts."
        )
    if not item.strip("\ufeff\u200b").strip():
        raise ValueError(f"{place} is empty or blank, so there is nothing to summarize.")
    try:
        item.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{place} has half a Unicode character at position {error.start}."
        ) from None
    return item
