"""A training row's own labels for its sentences."""

import json
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.readers.rows import Row


def with_labels(document: Row, text: Any, labels: Any) -> Row:
    """Add sentence labels to a row. The labelled sentences become its summary."""
    sentences = list(map(str, text)) if isinstance(text, list) else split_sentences(document.text)
    marks = re.findall(r"[^\s,;'\[\]]+", "" if labels is None else str(labels))
    if len(marks) != len(sentences) or not set(marks) <= {"0", "1"}:
        return replace(
            document,
            error=f"Row {document.id} has {len(sentences)} sentences and {len(marks)} labels. It "
            "needs a 0 or 1 for each. To use your own sentences, give the text as a list of them.",
        )
    summary = "\n".join(each for each, mark in zip(sentences, marks, strict=True) if mark == "1")
    return replace(
        document, summary=summary, sentences=sentences, sentence_labels=list(map(int, marks))
    )


def with_facts(document: Row, cell: Any) -> Row:
    """Add key facts to a row. They stand in for a missing summary.

    `cell` has a fact on each line, or is a list, which may be written as JSON. A fact is a string,
    or an object with the `fact` and the `quotes` that state it.
    """
    if isinstance(cell, str):
        try:
            cell = json.loads(cell) if cell.lstrip().startswith("[") else cell.splitlines()
        except ValueError as error:
            return replace(document, error=f"Row {document.id}: its facts are not JSON. {error}.")
    given = [each for each in cell if str(each).strip()] if isinstance(cell, list) else []
    facts = list(map(_wordings, given))
    if not facts or not all(facts):
        return replace(
            document,
            error=f"Row {document.id} needs its facts: one on each line, or a list of strings, or "
            'of objects such as {"fact": "...", "quotes": ["..."]}.',
        )
    named = (each.get("fact") if isinstance(each, dict) else each for each in given)
    summary = "\n".join(str(name or own[0]) for name, own in zip(named, facts, strict=True))
    return replace(document, facts=facts, summary=document.summary or summary)


def _wordings(fact: Any) -> list[str]:
    """Return a fact's quotes or, with none, its own words. It is empty for anything else."""
    found = (fact.get("quotes") or fact.get("fact")) if isinstance(fact, dict) else fact
    found = found if isinstance(found, list) else [found]
    return found if all(isinstance(each, str) and each.strip() for each in found) else []


def with_tree(document: Row, sentences: Any, parents: Any) -> Row:
    """Add a sentence tree to a row. The root stands in for a missing summary."""
    try:
        spans, above = (json.loads(x) if isinstance(x, str) else x for x in (sentences, parents))
        spans = _spans(spans, document.text)
        above = [-1 if parent is None else int(parent) for parent in above]
        ordered = all(one[0] < other[0] for one, other in pairwise(spans))
        fits = all(-1 <= parent < len(spans) and parent != at for at, parent in enumerate(above))
        if not (
            ordered
            and fits
            and spans[-1][1] <= len(document.text)
            and len(above) == len(spans)
            and -1 in above
        ):
            raise ValueError
    except (IndexError, TypeError, ValueError):
        return replace(
            document,
            error=f"Row {document.id} needs `sentences`, as [start, end] in the text and in order, "
            "and in `parents` the index of each one's parent, with null for the root.",
        )
    summary = document.summary or document.text[slice(*spans[above.index(-1)])]
    return replace(document, summary=summary, starts=[start for start, _ in spans], parents=above)


def _spans(sentences: list[Any], text: str) -> list[tuple[int, int]]:
    """Locate sentences, each given as its offsets or as its text."""
    spans, end = [], 0
    for each in sentences:
        if isinstance(each, str):
            start = text.index(each, end)
            each = start, start + len(each)
        spans.append((int(each[0]), end := int(each[1])))
    return spans
