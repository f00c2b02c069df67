"""The limits on a text, and the check that enforces them."""

MAX_WORDS = 200_000
MAX_CHARACTERS = 2_000_000
TEXT_COLUMNS = ("article", "document", "text")  # the usual names in a data set


def checked_text(item: object, name: str = "The text") -> str:
    """Return `item` if it is a string that can be summarized. The errors call it `name`."""
    if not isinstance(item, str):
        raise TypeError(f"{name} must be a string, not {type(item).__name__}.")
    if len(item) > MAX_CHARACTERS or len(item.split()) > MAX_WORDS:
        raise ValueError(
            f"{name} is over the limit of {MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters. "
            "Summarize it in parts."
        )
    if not item.strip("\ufeff\u200b").strip():
        raise ValueError(f"{name} is empty or blank, so there is nothing to summarize.")
    try:
        item.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name} has half a Unicode character at position {error.start}."
        ) from None
    return item
