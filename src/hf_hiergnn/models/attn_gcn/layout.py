"""Where each sentence stands in its document, as numbers for the model."""

import re

from hf_hiergnn.document.record import Document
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


def layout_inputs(document: Document, vocabulary: Vocabulary) -> dict[str, list]:
    """Return the `layout` and `title_ids` inputs of a document."""
    return {"layout": _layout(document), "title_ids": vocabulary.encode(_title(document)).ids}


def _layout(document: Document) -> list[list[int]]:
    """Give each body sentence its paragraph, section, kind of heading, and 1 if spoken."""
    kinds = [_kind(document, section) for section in range(len(document.sections))]
    return [
        [each.paragraph, each.section, kinds[each.section], int(each.speaker is not None)]
        for each in map(document.sentences.__getitem__, document.body)
    ]


def _kind(document: Document, section: int) -> int:
    """Classify a section by its outermost short heading. A long heading states a finding."""
    headings = [str(document.sections[each].heading) for each in document.section_path(section)]
    for heading in (each for each in reversed(headings) if len(each.split()) <= 5):
        for kind, words in enumerate(HEADING_KINDS, start=2):
            if re.search(rf"\b({words})", heading, re.IGNORECASE):
                return kind
    return int(bool(headings))


def _title(document: Document) -> str:
    """Return the title as checkpoints were trained on it: only if it is the first sentence."""
    return document.text_of(0) if document.title == 0 else ""
