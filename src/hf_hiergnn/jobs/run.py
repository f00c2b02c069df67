"""Summarizing a stream of documents, so that no one of them stops the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from tqdm.auto import tqdm

from hf_hiergnn.errors import describe
from hf_hiergnn.jobs.results import ResultFile, ResultRow, Ticket
from hf_hiergnn.readers.document import Document

_DEATHS_BEFORE_GIVING_UP = 3

Work = Callable[[list[str]], list[ResultRow]]
Item = TypeVar("Item")


@dataclass
class Tally:
    summarized: int = 0
    reused: int = 0
    failed: int = 0
    from_other_inputs: int = 0

    def count(self, rows: list[ResultRow]) -> None:
        failed = sum("error" in row for row in rows)
        self.failed += failed
        self.summarized += len(rows) - failed


def isolating_failures(pipeline: Callable[[str | list[str]], list[ResultRow]]) -> Work:
    def work(texts: list[str]) -> list[ResultRow]:
        try:
            return pipeline(texts) if len(texts) != 1 else pipeline(texts[0])[:1]
        except Exception as error:
            if len(texts) == 1:
                return [{"error": describe(error)}]
        return [result for text in texts for result in work([text])]

    return work


def _rows(documents: list[Document], work: Work) -> list[ResultRow]:
    results = iter(work([each.text for each in documents if each.error is None]))
    return [
        {
            "id": each.id,
            **each.kept,
            **(next(results) if each.error is None else {"error": each.error}),
        }
        for each in documents
    ]


def _in_groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while group := list(islice(remaining, size)):
        yield group


def with_progress(documents: Iterable[Document], total: int | None = None) -> Iterable[Document]:
    return tqdm(documents, total=total, unit=" documents", disable=None, delay=1, smoothing=0.05)


def stream_rows(
    documents: Iterable[Document], work: Work, group_size: int, tally: Tally
) -> Iterator[ResultRow]:
    for group in _in_groups(documents, group_size):
        rows = _rows(group, work)
        tally.count(rows)
        yield from rows


def fill(output: ResultFile, documents: Iterable[Document], work: Work, group_size: int) -> Tally:
    """Write the row of each document that `output` lacks."""
    tally = Tally()
    suspects: list[tuple[Ticket, Document]] = []

    def pending() -> Iterator[tuple[Ticket, Document]]:
        for document in documents:
            ticket = output.register(document)
            if output.has(ticket):
                tally.reused += 1
            elif output.deaths(ticket):
                suspects.append((ticket, document))
            else:
                yield ticket, document

    def complete(group: list[tuple[Ticket, Document]]) -> None:
        tickets = [ticket for ticket, _ in group]
        output.attempt(tickets)
        try:
            rows = _rows([document for _, document in group], work)
        except KeyboardInterrupt:
            output.attempt(tickets, change=-1)
            raise
        output.add(list(zip(tickets, rows, strict=True)))
        tally.count(rows)

    for group in _in_groups(pending(), group_size):
        complete(group)
    # A run died over these. They go last and alone, in case one of them killed it.
    for ticket, document in sorted(suspects, key=lambda each: output.deaths(each[0])):
        if (deaths := output.deaths(ticket)) >= _DEATHS_BEFORE_GIVING_UP:
            error = f"{deaths} runs ended while they worked on this document."
            document = Document(document.id, kept=document.kept, error=error)
        complete([(ticket, document)])
    tally.from_other_inputs = output.finish()
    return tally
