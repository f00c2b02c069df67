"""`hiergnn summarize`"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from hf_hiergnn.cli.arguments import (
    Parser,
    add_model_options,
    add_reading_options,
    reading_of,
)
from hf_hiergnn.jobs.inputs import is_one_text, read_documents, read_one_text
from hf_hiergnn.jobs.processes import is_first_process, shared
from hf_hiergnn.jobs.results import RESULT_COLUMNS, ResultFile, json_line
from hf_hiergnn.jobs.run import Tally, fill, isolating_failures, stream_rows, with_progress
from hf_hiergnn.readers.document import Document


def _parser() -> Parser:
    parser = Parser("hiergnn summarize", description="Summarize files, folders or stdin.")
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a file, a folder, or - for stdin"
    )
    parser.add_argument(
        "--output", type=Path, help="a .jsonl or .csv file; the same command resumes it"
    )
    add_model_options(parser)
    add_reading_options(parser).add_argument(
        "--keep-columns", nargs="+", default=[], metavar="NAME", help="copy these into the results"
    )
    return parser


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    kept = [name.strip() for names in arguments.keep_columns for name in names.split(",")]
    kept = [name for name in dict.fromkeys(kept) if name and name != "id"]
    if clash := set(kept).intersection(RESULT_COLUMNS):
        raise ValueError(
            f"--keep-columns cannot keep {clash.pop()}: the results have a column of that name."
        )
    bare = arguments.output is None and is_one_text(arguments.inputs)
    # Whatever can fail quickly does so before the model loads.
    documents = _documents(arguments, tuple(kept), bare) if is_first_process() else []
    from hf_hiergnn.cli.running import group_size, open_pipeline, report, run_settings

    pipeline = open_pipeline(arguments)
    with shared(isolating_failures(pipeline)) as work:
        if work is None:
            return 0
        size, tally = group_size(pipeline, arguments), Tally()
        if arguments.output is not None:
            columns = ["id", *kept, *RESULT_COLUMNS[1:]]
            with closing(
                ResultFile(arguments.output, columns, run_settings(pipeline, arguments))
            ) as output:
                return report(fill(output, with_progress(documents), work, size))
        for row in stream_rows(with_progress(documents), work, size, tally):
            if bare and "error" in row:
                raise ValueError(f"{row['id']}: {row['error']}")
            sys.stdout.buffer.write(f"{row['summary_text']}\n".encode() if bare else json_line(row))
            sys.stdout.buffer.flush()
        return 0 if bare else report(tally)


def _documents(
    arguments: argparse.Namespace, kept: tuple[str, ...], bare: bool
) -> Iterable[Document]:
    reading = reading_of(arguments, keep_columns=kept)
    if bare:
        return [read_one_text(arguments.inputs[0], reading)]
    if arguments.output is not None:
        ResultFile.check_path(arguments.output)
        if any(Path(name).resolve() == arguments.output.resolve() for name in arguments.inputs):
            raise ValueError(f"{arguments.output} is both an input and the output.")
    documents: Iterator[Document] = read_documents(arguments.inputs, reading)
    first = next(documents, None)
    if first is None:
        raise ValueError(f"There are no documents in {', '.join(arguments.inputs)}.")
    return chain([first], documents)
