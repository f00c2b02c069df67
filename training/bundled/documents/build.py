"""Write the training rows of attngcn-documents: build.py OUTPUT.jsonl [KIND=CORPUS.jsonl ...]

A corpus has `article` and `summary`. Its rows come out as readers get such documents, often with
their own summary, a cover and boilerplate, and with `facts`: the sentences that state each main
point, the most important first. The invented documents beside this file are always included. The
kind `labelled` takes a document, such as a PDF, whose main points are in labels.tsv.
"""

import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from math import log
from pathlib import Path
from typing import Any

from labels import labels_in

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import ends_a_sentence, split_sentences
from hf_hiergnn.document.words import content_stems

Row = dict[str, Any]
HERE = Path(__file__).parent
BOILERPLATE = (HERE / "boilerplate.txt").read_text(encoding="utf-8").splitlines()
WRITTEN = sorted(set(HERE.glob("*.txt")) - {HERE / "boilerplate.txt", HERE / "sound.txt"})
# What a document of each kind calls its own summary. Other kinds are never shown one.
SUMMARY_HEADINGS = {
    "paper": ["Abstract", "Abstract", "Summary", None],
    "proposal": ["Abstract", "Summary", "Overview"],
    "report": ["Summary", "Executive summary", "Highlights", "What we found", None],
    "ruling": ["Syllabus", None],
}
KINDS = (*SUMMARY_HEADINGS, "call", "meeting", "news", "labelled")
SHARE_WITH_MINUTES, SHARE_WITH_BOILERPLATE = 0.6, 0.7
SHARES_PASTED = {"report": 1.0, "paper": 0.4, "proposal": 0.2, "ruling": 0.2}
MOST_FACTS, LEAST_MATCH, COPIES_OF_LABELLED = 5, 0.3, 4
# An abstract's background comes before the sentence that says what was done or found.
CONTRIBUTION = re.compile(r"\b(we|this (paper|work|study|article))\b", re.IGNORECASE)
FINDING = re.compile(
    r"\b(show|find|found|demonstrate|report|reveal|identif|present|propose|introduce|describe)"
)
DISPOSITION = re.compile(r"judgment .{0,120}\b(is|are) (\w+ )?(affirmed|reversed|vacated)")
NOTED = {
    "decisions": [
        *(f"{word}: {{note}}" for word in "Decision RESOLVED CONSENSUS Agreed Resolution".split()),
        "### Conclusion\n\n- {note}",
        "### Resolution\n\n- {note}",
        "It was agreed that {clause}",
        "The group decided that {clause}",
    ],
    "actions": ["ACTION: {note}", "Action item: {note}", "### Next steps\n\n- {note}"],
}
SPOKEN = {
    "decisions": [
        "Project Manager: Okay, so we have agreed that {clause}",
        "Project Manager: Then the decision is that {clause}",
        "Project Manager: Let's go with that: {clause}",
    ],
    "actions": ["Project Manager: So, before next time, {clause}"],
}
MARKED = re.compile(r"\{(\d)\}")


def main_points(kind: str, row: Row) -> list[str]:
    """Return the sentences of a row's summary that are its main points, in order of importance."""
    sentences = split_sentences(row["summary"])
    if kind == "paper":
        own = [each for each in sentences if CONTRIBUTION.search(each)] or sentences
        first = next((each for each in own if FINDING.search(each)), own[0])
        return sentences[sentences.index(first) :]
    if kind == "ruling":
        at = next((n for n, each in enumerate(sentences) if row["ruling"][:40] in each), 0)
        ends = [each for each in split_sentences(row["article"]) if DISPOSITION.search(each)]
        return [row["ruling"], *ends[-1:], *sentences[at + 1 : at + 3]]
    return row["summary"].splitlines() if kind in ("call", "news") else sentences


def best_matches(points: list[str], sentences: list[str]) -> Iterator[list[str]]:
    """Yield, for each point, the one or two sentences that share most of its rarer words."""
    stems = [set(content_stems(each)) for each in sentences]
    spread = Counter(stem for each in stems for stem in each)

    def weight(some: set[str]) -> float:
        return sum(log(1 + len(stems) / (1 + spread[stem])) for stem in sorted(some)) or 1e-9

    sizes = list(map(weight, stems))
    for point in points:
        size = weight(wanted := set(content_stems(point)))
        scores = [
            weight(wanted & own) / (0.7 * size + 0.3 * own_size)
            for own, own_size in zip(stems, sizes, strict=True)
        ]
        best = sorted(range(len(scores)), key=lambda at: -scores[at])[:2]
        least = max(LEAST_MATCH, 0.8 * scores[best[0]])
        yield [sentences[at] for at in best if scores[at] >= least]


def meeting_facts(row: Row) -> list[list[str]]:
    """Take the fullest sentences among those that people linked to decisions and actions."""
    document, facts = parse(row["article"]), []
    for name in ("decisions", "actions"):
        linked = [
            document.text_of(index)
            for index in document.body
            for start, end in row["labels"][name]
            if start < document.sentences[index].end and document.sentences[index].start < end
        ]
        whole = [each for each in linked if ends_a_sentence(each) and len(each.split()) <= 45]
        fullest = sorted(dict.fromkeys(whole), key=lambda each: -len(set(content_stems(each))))
        facts += [[each] for each in fullest[:3]]
    return facts


def with_minutes(row: Row, rng: random.Random) -> Row:
    """Put a meeting's noted decisions and actions among its turns, as a scribe or a chair would."""
    lines, facts, is_spoken = row["article"].splitlines(), [], rng.random() < 0.3
    for name, most in (("decisions", 4), ("actions", 2)):
        forms = (SPOKEN if is_spoken else NOTED)[name]
        ends = [end for _, end in row["labels"][name]] or [len(row["article"])]
        for note in [each for each in row["notes"][name] if len(each.split()) > 4][:most]:
            line = rng.choice(forms).format(note=note, clause=note[0].lower() + note[1:])
            lines[min(row["article"].count("\n", 0, rng.choice(ends)), len(lines) - 1)] += (
                f"\n\n{line}\n"
            )
            facts.append([note])
    return _row(with_boilerplate("\n".join(lines).split("\n\n"), rng), row["summary"], facts)


def from_corpus(kind: str, row: Row, rng: random.Random) -> Iterator[Row]:
    """Label one row of a corpus. If its kind may hold its own summary, yield it with that too."""
    text = row["article"]
    if kind == "meeting":
        has_minutes = rng.random() < SHARE_WITH_MINUTES
        yield (
            with_minutes(row, rng)
            if has_minutes
            else _row(text, row["summary"], meeting_facts(row))
        )
        return
    document, points = parse(text), main_points(kind, row)[:MOST_FACTS]
    facts = list(best_matches(points, list(map(document.text_of, document.body))))
    paragraphs = text.split("\n\n")
    yield _row(text if kind == "news" else with_boilerplate(paragraphs, rng), row["summary"], facts)
    if rng.random() < SHARES_PASTED.get(kind, 0):
        yield _row(as_pasted(text), row["summary"], facts)
    if kind in SUMMARY_HEADINGS:
        heading, at = rng.choice(SUMMARY_HEADINGS[kind]), int(text.startswith("# "))
        summary = row["summary"].replace(" Held: ", "\nHeld: ")
        paragraphs[at:at] = [*([f"## {heading}"] if heading else []), *summary.split("\n")]
        facts = [[point, *matches] for point, matches in zip(points, facts, strict=True)]
        yield _row(with_boilerplate(paragraphs, rng), row["summary"], facts)


def as_pasted(text: str) -> str:
    """Return a text's prose in one paragraph, with no title and no headings."""
    return " ".join(line for line in text.splitlines() if ends_a_sentence(line) and line[0] != "#")


def with_boilerplate(paragraphs: list[str], rng: random.Random) -> str:
    """Join paragraphs, often with a cover before them, and notices among and after them.

    Some notices are repeated, as real ones are. Otherwise whatever recurs would be a main point.
    """
    paragraphs = list(paragraphs)
    if rng.random() < SHARE_WITH_BOILERPLATE:
        cover = int(paragraphs[0].startswith("# "))
        for each in rng.sample(BOILERPLATE, rng.randint(1, 9)):
            for _ in range(rng.choice([1, 1, 2, 4])):
                anywhere = rng.randrange(len(paragraphs))
                paragraphs.insert(rng.choice([cover, anywhere, anywhere, len(paragraphs)]), each)
    return "\n\n".join(paragraphs)


def labelled_rows(path: str) -> list[Row]:
    """Return copies of a real document, with the main points that labels.tsv gives it."""
    text, facts = read_document(path), dict[str, list[str]]()
    for sentence, label in labels_in(text):
        if label.isdigit():
            facts.setdefault(label, []).append(sentence)
    ordered = [facts[number] for number in sorted(facts)]
    return [_row(text, "\n".join(each[0] for each in ordered), ordered)] * COPIES_OF_LABELLED


def written_rows(path: Path, rng: random.Random) -> Iterator[Row]:
    """Yield a file's invented documents, in which "{1}" opens a sentence that states fact 1.

    They are far shorter than real ones, so most copies are padded with their neighbours' asides.
    """
    documents = [each.splitlines() for each in path.read_text("utf-8").split("===\n")[1:]]
    for lines in documents:
        facts: dict[str, list[str]] = {}
        for line in lines:
            pieces = MARKED.split(line)
            for number, rest in zip(pieces[1::2], pieces[2::2], strict=True):
                facts.setdefault(number, []).append(split_sentences(rest)[0])
        asides = [
            " ".join(each for each in split_sentences(line) if not MARKED.search(each))
            for other in documents
            for line in (other[3:] if other is not lines else ())
        ]
        asides = list(filter(ends_a_sentence, asides))
        ordered = [facts[number] for number in sorted(facts)]
        for copy in range(COPIES_OF_LABELLED):
            paragraphs = [MARKED.sub("", line) for line in lines]
            for aside in rng.sample(asides, len(asides) * copy // COPIES_OF_LABELLED):
                at = rng.randrange(len(lines) // 3, len(paragraphs) - 1)
                paragraphs.insert(at + paragraphs[at - 1].startswith("#"), aside)
            summary = "\n".join(each[0] for each in ordered)
            yield _row(with_boilerplate(paragraphs, rng), summary, ordered)


def _row(text: str, summary: str, facts: list[list[str]]) -> Row:
    return {"article": text, "summary": summary, "facts": [{"quotes": q} for q in facts if q]}


def build(output: str, *corpora: str) -> None:
    rng, rows = random.Random(0), list[Row]()
    for path in WRITTEN:
        rows += written_rows(path, rng)
    for kind, _, name in (each.partition("=") for each in corpora):
        if kind not in KINDS:
            sys.exit(f"{kind} is not a kind of document. Choose from {', '.join(KINDS)}.")
        if kind == "labelled":
            rows += labelled_rows(name)
            continue
        with open(name, encoding="utf-8") as lines:
            rows += [row for line in lines for row in from_corpus(kind, json.loads(line), rng)]
    with open(output, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows if row["facts"])


if __name__ == "__main__":
    build(*sys.argv[1:])
