"""Summarizing a stream of documents, so that no one of them stops the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from tqdm.auto import tqdm

from hf_hiergnn.document.spacing import without_control_codes
from hf_hiergnn.jobs.journal import Ticket
from hf_hiergnn.jobs.lines import ResultRow, plain_values
from hf_hiergnn.jobs.results import ResultFile, warning_column
from hf_hiergnn.readers.rows import Row
from hf_hiergnn.summarize.outcome import failure_of

_CRASHES_BEFORE_GIVING_UP = 3

Work = Callable[[list[str]], list[Any]]  # from texts to the pipeline's results
Item = TypeVar("Item")


@dataclass
class Tally:
    """Counts of what happened to a run's rows."""

    summarized: int = 0
    reused: int = 0
    failed: int = 0
    warned: int = 0
    stale: int = 0
    from_other_inputs: int = 0


# The row's id says as much as a title would, and a kept column may have any of these names.
_NOT_IN_A_ROW = ("warning", "title", "query")


def _rows(documents: list[Row], work: Work, tally: Tally) -> list[ResultRow]:
    """Summarize a group of documents, and count what became of them."""
    results = iter(work([document.text for document in documents if document.error is None]))
    rows = []
    for document in documents:
        row: ResultRow = {"id": document.id, **document.kept}
        result: Any = next(results) if document.error is None else {"error": document.error}
        if (failure := failure_of(result)) is not None:
            row["error"] = failure
            tally.failed += 1
        else:
            row |= _cells(result, document)
            tally.summarized += 1
            tally.warned += "warning" in result
        rows.append(plain_values(row))
    return rows


def _cells(result: ResultRow, document: Row) -> ResultRow:
    """Return the cells that a summary adds to its document's row."""
    cells = {name: value for name, value in result.items() if name not in _NOT_IN_A_ROW}
    # A file's reader drops a terminal's codes, but a table's cell is summarized as it is.
    if without_control_codes(document.text) != document.text:
        cells["summary_text"] = without_control_codes(cells["summary_text"])
    if "answer" in document.kept and "answer" in cells:  # A table of questions may have its own.
        del cells["answer"]
    if "warning" in result:
        cells[warning_column(document.kept)] = result["warning"]
    return cells


def _in_groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while group := list(islice(remaining, size)):
        yield group


def with_progress(documents: Iterable[Row], total: int | None = None) -> Iterable[Row]:
    """Show a progress bar while the rows are consumed."""
    return tqdm(documents, total=total, unit=" documents", disable=None, delay=1, smoothing=0.05)


def stream_rows(
    documents: Iterable[Row], work: Work, group_size: int, tally: Tally
) -> Iterator[ResultRow]:
    """Summarize rows a group at a time, and yield their results in order."""
    for group in _in_groups(documents, group_size):
        yield from _rows(group, work, tally)


def fill(output: ResultFile, documents: Iterable[Row], work: Work, group_size: int) -> Tally:
    """Write the row of each document that `output` lacks."""
    tally, journal = Tally(), output.journal
    suspects: list[tuple[Ticket, Row]] = []

    def pending() -> Iterator[tuple[Ticket, Row]]:
        for document in documents:
            ticket, unfinished = output.register(document)
            if unfinished is None:
                tally.reused += 1
            elif journal.crashes(ticket):
                suspects.append((ticket, unfinished))
            else:
                yield ticket, unfinished

    def complete(group: list[tuple[Ticket, Row]]) -> None:
        tickets = [ticket for ticket, _ in group]
        journal.attempt(tickets)
        try:
            rows = _rows([document for _, document in group], work, tally)
        except KeyboardInterrupt:
            journal.attempt(tickets, change=-1)
            raise
        output.add(list(zip(tickets, rows, strict=True)))

    for group in _in_groups(pending(), group_size):
        complete(group)
    # A run died over these. They go last and alone, in case one of them killed it.
    for ticket, document in sorted(suspects, key=lambda suspect: journal.crashes(suspect[0])):
        if (crashes := journal.crashes(ticket)) >= _CRASHES_BEFORE_GIVING_UP:
            error = f"{crashes} runs ended while they worked on this document."
            document = Row(document.id, kept=document.kept, error=error)
        complete([(ticket, document)])
    tally.from_other_inputs = output.finish()
    tally.stale = journal.count_stale()
    return tally
