"""Several documents as one text, each under its name."""

import re
import warnings
from collections.abc import Iterable

from hf_hiergnn.explain.origins import Origin
from hf_hiergnn.readers.document import Document
from hf_hiergnn.summarize.texts import MAX_CHARACTERS, checked_text

_HEADING = re.compile(r"(?:^|(?<=\f))(?=#{1,5} )", re.MULTILINE)


def combined(documents: Iterable[Document]) -> tuple[str, list[Origin], int]:
    """Also the number that could not be read. Each of those gets a warning."""
    parts, origins, length, failed = [], [], 0, 0
    for each in documents:
        if problem := each.error or ("It is empty." if not each.text.strip() else None):
            warnings.warn(f"{each.id} is left out. {problem}", stacklevel=1)
            failed += 1
            continue
        if each.warning:
            warnings.warn(f"{each.id}: {each.warning}", stacklevel=1)
        origins.append(Origin(each.id, length))
        parts.append(f"# {' '.join(each.id.split())}\n\n{_HEADING.sub('#', each.text)}\n\n")
        if (length := length + len(parts[-1])) > MAX_CHARACTERS:
            break
    return checked_text("".join(parts), "The combined text"), origins, failed
