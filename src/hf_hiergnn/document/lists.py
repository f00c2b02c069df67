"""Finding the sentence that introduces each item of a list."""

import re
from typing import NamedTuple

from hf_hiergnn.document.record import Role, Sentence
from hf_hiergnn.document.sentences import LIST_MARKER

# A file's reader may have lost the bullets, but the items still run on from one another.
_AWAITS_AN_ITEM, _NO_MARKER = (
    re.compile(r"(?::|;(?: and| or)?)$"),
    re.compile(r"(?P<bullet>)(?=[a-z])"),
)
_PASSED_OVER = (Role.FURNITURE, Role.FOOTNOTE, Role.OTHER)


class _Level(NamedTuple):
    """A list that is still open."""

    style: str
    lead_in: int | None
    last_marker: str


def with_lead_ins(text: str, sentences: list[Sentence]) -> list[Sentence]:
    """Give the first sentence of each list item its `lead_in`, such as "The tenant shall not:"."""
    found, levels, previous, last_text = list(sentences), list[_Level](), None, ""
    for index, sentence in enumerate(sentences):
        if sentence.role in _PASSED_OVER:
            continue
        before = sentences[index - 1] if index else None
        if before is None or before.paragraph != sentence.paragraph:
            # The parser leaves a bullet out of its sentence, so look from the end of the last one.
            opening = text[before.end if before else 0 : sentence.end]
            start = len(opening) - len(opening.lstrip())
            marker = LIST_MARKER.match(opening, start)
            if marker is None and _AWAITS_AN_ITEM.search(last_text):
                marker = _NO_MARKER.match(opening, start)
            if marker is None or sentence.role is not Role.BODY:
                levels = []
            else:
                style = _style(marker, levels)
                styles = [level.style for level in levels]
                if style in styles:
                    lead_in = levels[depth := styles.index(style)].lead_in
                    del levels[depth:]
                else:
                    lead_in = previous if _introduces(last_text, opening[marker.end() :]) else None
                levels.append(_Level(style, lead_in, marker[0]))
                found[index] = sentence._replace(lead_in=lead_in)
        previous, last_text = (
            index,
            text[sentence.start : sentence.end] * (sentence.role is Role.BODY),
        )
    return found


def _introduces(sentence: str, item: str) -> bool:
    """Tell whether a sentence ends in a colon or a dash, or runs on into the item after it."""
    runs_on = sentence[-1:].islower() and ";" not in sentence[-6:] and item.lstrip()[:1].islower()
    return runs_on or sentence.endswith((":", ":-", "--", "—", "–"))


def _style(marker: re.Match[str], levels: list[_Level]) -> str:
    """Reduce a marker to a form that all the items of its list share."""
    if marker["bullet"] is not None:
        return marker.string[: marker.end()].rpartition("\n")[2].replace("\f", "")
    label = marker[0].strip("().")
    if label.islower():
        # "(i)" is a letter after "(h)", and otherwise a Roman numeral.
        follows = (level.last_marker.strip("().") for level in levels)
        is_letter = len(label) == 1 and (label not in "ivx" or chr(ord(label) - 1) in follows)
        return marker[0].replace(label, "a" if is_letter else "i")
    return re.sub(r"[A-Z]", "A", re.sub(r"\d+", "1", marker[0]))
