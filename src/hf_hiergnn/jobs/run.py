"""Summarizing a stream of documents, so that no one of them stops the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from tqdm.auto import tqdm

from hf_hiergnn.document.spacing import without_control_codes
from hf_hiergnn.jobs.journal import Ticket
from hf_hiergnn.jobs.lines import ResultRow, plain_values
from hf_hiergnn.jobs.results import ResultFile
from hf_hiergnn.readers.rows import Row

_CRASHES_BEFORE_GIVING_UP = 3

Work = Callable[[list[str]], list[ResultRow]]
Item = TypeVar("Item")


@dataclass
class Tally:
    """Counts of what happened to a run's rows."""

    summarized: int = 0
    reused: int = 0
    failed: int = 0
    warned: int = 0
    from_other_inputs: int = 0

    def count(self, rows: list[tuple[ResultRow, str | None]]) -> None:
        failed = sum("error" in row for row, _ in rows)
        self.warned += sum(warning is not None for _, warning in rows)
        self.failed += failed
        self.summarized += len(rows) - failed


_NOT_IN_A_ROW = ("warning", "title", "query")


def _rows(documents: list[Row], work: Work) -> list[tuple[ResultRow, str | None]]:
    """Summarize a group of rows. Each warning comes apart, since not every output can hold one."""
    results = iter(work([each.text for each in documents if each.error is None]))
    rows = []
    for each in documents:
        result = dict(next(results)) if each.error is None else {"error": each.error}
        # The row's id says as much as a title would, and a kept column may have either name.
        own = {name: value for name, value in result.items() if name not in _NOT_IN_A_ROW}
        # A file's reader drops a terminal's codes, but a table's cell is summarized as it is.
        if "summary_text" in own and without_control_codes(each.text) != each.text:
            own["summary_text"] = without_control_codes(str(own["summary_text"]))
        if "answer" in each.kept:  # A table of questions may have its own.
            own.pop("answer", None)
        rows.append(({"id": each.id, **each.kept, **own}, result.get("warning")))
    return rows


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
        rows = _rows(group, work)
        tally.count(rows)
        for row, warning in rows:
            yield plain_values(
                row if warning is None else row | {"warning": row.get("warning", warning)}
            )


def fill(output: ResultFile, documents: Iterable[Row], work: Work, group_size: int) -> Tally:
    """Write the row of each document that `output` lacks."""
    tally, journal = Tally(), output.journal
    suspects: list[tuple[Ticket, Row]] = []

    def pending() -> Iterator[tuple[Ticket, Row]]:
        for document in documents:
            ticket, document = output.register(document)
            if journal.has(ticket):
                tally.reused += 1
            elif journal.crashes(ticket):
                suspects.append((ticket, document))
            else:
                yield ticket, document

    def complete(group: list[tuple[Ticket, Row]]) -> None:
        tickets = [ticket for ticket, _ in group]
        journal.attempt(tickets)
        try:
            rows = _rows([document for _, document in group], work)
        except KeyboardInterrupt:
            journal.attempt(tickets, change=-1)
            raise
        output.add([(ticket, *row) for ticket, row in zip(tickets, rows, strict=True)])
        tally.count(rows)

    for group in _in_groups(pending(), group_size):
        complete(group)
    # A run died over these. They go last and alone, in case one of them killed it.
    for ticket, document in sorted(suspects, key=lambda each: journal.crashes(each[0])):
        if (crashes := journal.crashes(ticket)) >= _CRASHES_BEFORE_GIVING_UP:
            error = f"{crashes} runs ended while they worked on this document."
            document = Row(document.id, kept=document.kept, error=error)
        complete([(ticket, document)])
    tally.from_other_inputs = output.finish()
    return tally
