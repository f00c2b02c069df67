"""Bringing a journal of version 1 or 2 up to date.

Those kept only a hash of each text, made after a parser had laid it out. So the rows are moved
once, on opening, and each gets its new identity when its document is next seen.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import regex

from hf_hiergnn.jobs.identity import STDIN, Source, digest
from hf_hiergnn.jobs.journal import Journal, Ticket
from hf_hiergnn.jobs.lines import FORMULA_STARTS, Layout, ResultRow, plain_values
from hf_hiergnn.readers.rows import Row


def migrate(journal: Journal, version: int, output: Path) -> None:
    """Move an old journal's rows to today's tables, within the caller's transaction."""
    journal.create()
    settings = json.loads(journal.one("SELECT json FROM settings") or "null")
    if settings is not None:
        layout = Layout("csv" if output.suffix.lower() == ".csv" else "jsonl", settings["columns"])
        journal.record(settings=settings, layout=vars(layout))
        _accept_file(journal, version, output, layout)
    if version == 1:
        journal.execute("CREATE TABLE origins (key BLOB, origin BLOB)")
    journal.execute("CREATE TABLE old_rows (id TEXT, key BLOB, digest BLOB UNIQUE, origin BLOB)")
    journal.execute("CREATE INDEX old_rows_by_id ON old_rows (id)")
    unknown = journal.source_number(Source(None, "unknown"))
    for key, old_digest, origin, failed, stored in journal.execute(
        "SELECT key, digest, origin, failed, json FROM rows LEFT JOIN origins USING (key) "
        "ORDER BY place"
    ):
        row = plain_values(json.loads(stored))
        failed = failed or not (row.get("summary_text", "").strip() or "query" in settings)
        # Until a row is recognised, its old hash stands for its name and its text.
        journal.execute(
            "INSERT INTO results (json, id, failed, source, name, text) VALUES (?, ?, ?, ?, ?, ?)",
            (json.dumps(row), json.dumps(row["id"]), failed, unknown, old_digest, old_digest),
        )
        if not failed:
            journal.execute(
                "INSERT OR IGNORE INTO old_rows VALUES (?, ?, ?, ?)",
                (json.dumps(row["id"]), key, old_digest, origin),
            )
    for table in ("settings", "rows", "origins", "attempts"):
        journal.execute(f"DROP TABLE {table}")
    journal.execute("CREATE INDEX by_old_digest ON results (text)")


def _accept_file(journal: Journal, version: int, output: Path, layout: Layout) -> None:
    """Allow the output to be replaced, if it is as the older release wrote it."""
    stored = journal.execute("SELECT json FROM rows ORDER BY place")
    rows: Iterator[ResultRow] = (json.loads(row) for (row,) in stored)
    if version == 1 and layout.format == "csv":
        rows = map(_with_guarded_numbers, rows)
    with output.open("rb") as file:
        if layout.matches(file, rows):
            file.seek(0)
            journal.record(replacing=hashlib.file_digest(file, "sha256").hexdigest())


def _with_guarded_numbers(row: ResultRow) -> ResultRow:
    """Put an apostrophe before whatever starts like a formula, as version 1 did even for -17."""
    return {
        name: f"'{cell}"
        if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
        else cell
        for name, cell in row.items()
    }


def has_old_rows(journal: Journal) -> bool:
    """Tell whether a journal has rows from an older one, whose documents have not been seen."""
    was_migrated = journal.one("SELECT 1 FROM sqlite_master WHERE name = 'old_rows'")
    return bool(was_migrated and journal.one("SELECT 1 FROM old_rows"))


def recognize(journal: Journal, ticket: Ticket, document: Row) -> None:
    """Give a document's identity to its old row, if it has one."""
    identity, text = ticket.identity, None
    (file, sheet), ids = identity.source, [document.id]
    if document.origin is not None:  # as it was named where another file had its id
        row_id = f"#{document.id.rpartition('#')[2]}" if document.in_table else ""
        ids.append(document.origin.as_posix() + row_id)
    namesakes = []
    for old_digest, key, origin in journal.execute(
        "SELECT digest, key, origin FROM old_rows WHERE id IN (?, ?)",
        (json.dumps(ids[0]), json.dumps(ids[-1])),
    ):
        text = text or _flowed(document.text)
        if old_digest == digest(key.hex(), text, document.kept, document.error):
            _identify(journal, old_digest, ticket, identity.text)
            journal.execute("DELETE FROM old_rows WHERE digest = ?", (old_digest,))
            return
        # No sheet was recorded, so a row from this file may still be another sheet's.
        if origin == (file and digest(file)) and file != STDIN and sheet is None:
            namesakes.append(old_digest)
    if len(namesakes) == 1:  # Its text has changed, or cannot be read now.
        _identify(journal, namesakes[0], ticket, namesakes[0])


def _identify(journal: Journal, old_digest: bytes, ticket: Ticket, text: bytes) -> None:
    if place := journal.one("SELECT place FROM results WHERE text = ?", old_digest):
        journal.identify(place, ticket._replace(identity=ticket.identity._replace(text=text)))


# The rest is how version 2 laid out a text before hashing it. It follows no later parser.

_STOPS = ".!?…" + "".join(
    regex.findall(r"(?![!?])\p{Sentence_Break=STerm}", "".join(map(chr, range(0x10000))))
)
_CLOSERS = "\"'”’»)]」』）"
_ENDING = re.compile(
    rf"[{_STOPS}][{re.escape(_CLOSERS)}]*(\[\^?[\w,–-]{{1,9}}\])*$|[a-z)]{{3}}\.[\d¹²³⁰⁴-⁹]{{1,3}}$"
)
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_LIST_MARKER = re.compile(r"(?:[-*+•·▪◦–]|#{1,6}|\(?\d{1,3}[.)]|\(?[a-z]\))(?=\s|$)")
_SPEAKER = re.compile(
    r"([^\W\d_a-z][\w.'’-]{0,24}(?: [\w.'’&-]{1,24}){0,4}(?: \([^:\n]{1,250}\))?):(?:[ \t]+|$)"
)
_MARKUP = {
    "rule": re.compile(r"([-=*_~#]\s?){3,}$"),
    "heading": re.compile(r"#{1,6}[ \t]+(?=\S)"),
    "table": re.compile(r"\|.*\|"),
}
_FENCE = re.compile(r"(```|~~~)[^`]*$")
_PAGE_NUMBER = re.compile(r"\W*(page\s*)?(#|[ivx]{1,5})(\s*(of|/)\s*#)?\W*")

_Span = tuple[int, int]
_Block = tuple[int, int, str | None, str | None, bool]  # its span, role and speaker; opens a turn


def _flowed(text: str) -> str:
    parts: list[str] = []
    last_end, last_role, last_speaker = 0, None, None
    for start, end, role, speaker, opens_turn in _blocks(text):
        gap = text[last_end:start]
        if parts and gap.count("\n") != 1:
            parts.append("\n\n")
        elif parts and (opens_turn or speaker != last_speaker or role == last_role is not None):
            parts.append("\n")
        elif parts:
            parts.append(" " if role is last_role is None and _has_ended(parts[-1]) else "\n\n")
        pages = (" ".join(page.split()) for page in text[start:end].split("\f"))
        parts += ["\f" * gap.count("\f"), "\f".join(pages)]
        last_end, last_role, last_speaker = end, role, speaker
    return "".join(parts)


def _has_ended(text: str) -> bool:
    return bool(_ENDING.search(text.rstrip()[-48:]))


def _blocks(text: str) -> Iterator[_Block]:
    flat = re.sub(r"(?m)^[#|][^\n\f]*\f|\f(?=#+ |\|)", lambda match: match[0][:-1] + "\n", text)
    roles, turns = _markup(flat)
    roles |= dict.fromkeys(_furniture(text), "furniture")
    flat, done = flat.replace("\f", " "), 0
    for start, end in sorted([*roles, *((turn, turn) for turn in (*turns, len(text)))]):
        if start >= done:
            yield from _prose(flat[done:start], done, turns.get(done))
            if end > start:
                yield start, end, roles[start, end], None, False
            done = end


def _markup(text: str) -> tuple[dict[_Span, str], dict[int, str]]:
    lines = [line.span() for line in _LINE.finditer(text)]
    fences = [span for span in lines if _FENCE.match(text, *span)]
    closing = dict(zip(fences[::2], fences[1::2], strict=False))
    roles, turns, code_end = dict[_Span, str](), dict[int, str](), 0
    for span in lines:
        code_end = closing[span][1] if span in closing else code_end
        if span[0] < code_end:
            roles[span] = "code"
        elif role := next((name for name, form in _MARKUP.items() if form.match(text, *span)), ""):
            roles[span] = role
        elif speaker := _SPEAKER.match(text, *span):
            turns[span[0]] = speaker[1]
    counts = Counter(turns.values())
    is_conversation = len(counts) > 1 and (max(counts.values()) > 2 or 2 * len(turns) >= len(lines))
    return roles, turns if is_conversation else {}


def _furniture(text: str) -> Iterator[_Span]:
    pages = []
    for page in re.finditer(r"[^\f]+", text) if "\f" in text else ():
        lines = list(_LINE.finditer(text, *page.span()))
        pages.append(
            {
                line.span(): re.sub(r"\d+", "#", " ".join(line[0].lower().split()))
                for line in ([lines[0], *lines[-2:]] if len(lines) > 1 else [])
                if len(line[0]) <= 120 and line[0][0] not in "#|-" and not _has_ended(line[0])
            }
        )
    repeats = Counter(pattern for edges in pages for pattern in set(edges.values()))
    for edges in pages:
        for span, pattern in edges.items():
            if _PAGE_NUMBER.fullmatch(pattern) or repeats[pattern] >= max(
                2, min(3, len(pages) // 2)
            ):
                yield span


def _prose(text: str, offset: int, speaker: str | None) -> Iterator[_Block]:
    previous = 0
    for first, last in _paragraphs(text):
        relabelled = first and ": " in text[first : min(last, first + 300)]
        if relabelled or text.count("\n", previous, first) > 1:
            speaker = None
        yield offset + first, offset + last, None, speaker, bool(speaker) and not first
        previous = last


def _paragraphs(text: str) -> Iterator[_Span]:
    edges = [0, *(gap.end() for gap in re.finditer(r"\n[^\S\n]*\n", text)), len(text)]
    for edge in pairwise(edges):
        if not (lines := list(_LINE.finditer(text, *edge))):
            continue
        width, start = min(max(48, *(len(line[0]) for line in lines)), 160), lines[0].start()
        for line, following in pairwise(lines):
            if _ends_block(line[0], following[0], width, bool(_LIST_MARKER.match(text, start))):
                yield start, line.end()
                start = following.start()
        yield start, lines[-1].end()


def _ends_block(line: str, following: str, width: int, in_list: bool) -> bool:
    had_room = len(line) + 1 + len(following.split(maxsplit=1)[0]) <= 0.8 * width
    if _LIST_MARKER.match(following):
        return in_list or had_room or line[-1] in _STOPS + _CLOSERS + ":;"
    carries_on = following[0].islower() or following[0] in "([,.;" or line[-1] in ",-"
    return (had_room or len(line) > 160) and not carries_on
