"""`hiergnn summarize`"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from hf_hiergnn.cli.arguments import (
    Parser,
    add_model_options,
    add_reading_options,
    pipeline_options,
    reading_of,
)
from hf_hiergnn.cli.single import summarize_as_one
from hf_hiergnn.jobs.inputs import is_one_text, read_documents
from hf_hiergnn.jobs.lines import json_line
from hf_hiergnn.jobs.processes import is_first_process, shared
from hf_hiergnn.jobs.results import RESULT_COLUMNS, check_output, is_output, open_results
from hf_hiergnn.jobs.run import Tally, fill, stream_rows, with_progress
from hf_hiergnn.readers.rows import Row
from hf_hiergnn.render import FORMATS


def _parser() -> Parser:
    parser = Parser("hiergnn summarize", description="Summarize files, folders or stdin.")
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a file, a folder, or - for stdin"
    )
    parser.add_argument(
        "--output",
        type=Path,
        help="a .md or .docx brief, an .html page, or rows in .jsonl, .json, .csv or .tsv, which "
        "the same command resumes",
    )
    parser.add_argument("--combine", action="store_true", help="write one brief of all the inputs")
    add_model_options(parser)
    add_reading_options(parser).add_argument(
        "--keep-columns", nargs="+", default=[], metavar="NAME", help="copy these into the results"
    )
    return parser


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    output = arguments.output
    if output and any(Path(name).resolve() == output.resolve() for name in arguments.inputs):
        raise ValueError(f"{output} is both an input and the output.")
    # A run of rows that was begun under such a name goes on as one.
    is_brief = output and output.suffix.lower() in FORMATS and not is_output(output)
    if arguments.combine or (is_one_text(arguments.inputs) and (output is None or is_brief)):
        return summarize_as_one(arguments) if is_first_process() else 0
    if is_brief:
        raise ValueError(f"{output} holds one brief. Add --combine, or name a .jsonl or .csv file.")
    return _summarize_rows(arguments)


def _summarize_rows(arguments: argparse.Namespace) -> int:
    kept = [name.strip() for names in arguments.keep_columns for name in names.split(",")]
    kept = [name for name in dict.fromkeys(kept) if name and name != "id"]
    optional = {
        "sources": arguments.explain or arguments.verify or arguments.cite,
        "sentences": arguments.explain,
        "sections": arguments.words,
        "answer": arguments.query and "answer" not in kept,
    }
    more = [name for name, is_wanted in optional.items() if is_wanted]
    if clash := set(kept).intersection(RESULT_COLUMNS + more):
        raise ValueError(
            f"--keep-columns cannot keep {clash.pop()}: the results have a column of that name."
        )
    # Whatever can fail quickly does so before the model loads.
    pipeline_options(arguments)
    documents = _documents(arguments, tuple(kept)) if is_first_process() else []
    from hf_hiergnn.cli.running import group_size, open_pipeline, report, run_settings

    pipeline = open_pipeline(arguments)
    with shared(partial(pipeline, on_error="return")) as work:
        if work is None:
            return 0
        size, tally = group_size(pipeline, arguments), Tally()
        if arguments.output is not None:
            columns = ["id", *kept, *RESULT_COLUMNS[1:], *more]
            with open_results(
                arguments.output, columns, run_settings(pipeline, arguments)
            ) as output:
                return report(fill(output, with_progress(documents), work, size))
        for row in stream_rows(with_progress(documents), work, size, tally):
            sys.stdout.buffer.write(json_line(row))
            sys.stdout.buffer.flush()
        return report(tally)


def _documents(arguments: argparse.Namespace, kept: tuple[str, ...]) -> Iterable[Row]:
    if arguments.output is not None:
        check_output(arguments.output)
    documents: Iterator[Row] = read_documents(
        arguments.inputs, reading_of(arguments, keep_columns=kept)
    )
    first = next(documents, None)
    if first is None:
        raise ValueError(f"There are no documents in {', '.join(arguments.inputs)}.")
    return chain([first], documents)
