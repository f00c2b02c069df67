"""Where each sentence stands in its document, as numbers for the model."""

import re

from hf_hiergnn.document.parser import Outline
from hf_hiergnn.models.vocabulary import Vocabulary

# Checkpoints depend on this order. 0 is no heading, and 1 any other.
HEADING_KINDS = (
    "abstract|summary|overview|highlights|conclu|recommend|key (points|findings)",
    "introduction|background|purpose|motivation",
    "method|materials|procedure|experimental|definitions",
    "results|findings",
    "discussion",
    "appendi|acknowledg|supplement|funding|contributions|notices",
)


def layout_inputs(outline: Outline, vocabulary: Vocabulary) -> dict[str, list]:
    """What a row has beside its sentences' tokens."""
    return {"layout": _layout(outline), "title_ids": vocabulary.encode(_title(outline)).ids}


def _layout(outline: Outline) -> list[list[int]]:
    """For each body sentence: its paragraph, section, kind of heading, and 1 if it is spoken."""
    kinds = [_kind(outline, section) for section in range(len(outline.sections))]
    return [
        [each.paragraph, each.section, kinds[each.section], int(each.speaker is not None)]
        for each in map(outline.sentences.__getitem__, outline.body)
    ]


def _kind(outline: Outline, section: int) -> int:
    """The outermost short heading that names one. A long heading states a finding."""
    headings = [str(outline.sections[each].heading) for each in outline.above(section)]
    for heading in (each for each in reversed(headings) if len(each.split()) <= 5):
        for kind, words in enumerate(HEADING_KINDS, start=2):
            if re.search(rf"\b({words})", heading, re.IGNORECASE):
                return kind
    return int(bool(headings))


def _title(outline: Outline) -> str:
    """The heading that opens the text, if one does."""
    opens = outline.sentences[0].role == "heading" and outline.body[0] > 0
    return outline[0] if opens else ""
