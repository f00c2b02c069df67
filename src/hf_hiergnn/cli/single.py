"""The commands' work where the inputs give one summary, and not rows."""

import argparse
import sys
import warnings
from pathlib import Path

from hf_hiergnn.cli.arguments import pipeline_options, reading_of
from hf_hiergnn.errors import import_extra
from hf_hiergnn.jobs.inputs import combined, read_documents, read_one_text
from hf_hiergnn.jobs.lines import json_line
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.render import FORMATS, PAGE_FORMATS, write_summary
from hf_hiergnn.render.files import check_writable
from hf_hiergnn.render.layout import one_line, places
from hf_hiergnn.render.markdown import render_markdown
from hf_hiergnn.results import SummaryResult
from hf_hiergnn.summarize.outcome import failure_of

_LENGTHS = {"words", "num_sentences", "ratio", "max_length", "max_new_tokens"}
_WORDS_OF_A_COMBINED_BRIEF = 250


def summarized(arguments: argparse.Namespace, reading: Reading) -> tuple[SummaryResult, int]:
    """Summarize the inputs as one text. Return the result and the command's exit status."""
    text: str
    if arguments.combine:
        text, failed = combined(read_documents(arguments.inputs, reading))
        if not _LENGTHS & pipeline_options(arguments).keys():
            arguments.words = _WORDS_OF_A_COMBINED_BRIEF
    else:
        text, failed = read_one_text(arguments.inputs[0], reading).text, 0
    pipeline_options(arguments)  # A bad one fails before torch is imported.
    from hf_hiergnn.cli.running import open_pipeline

    result = open_pipeline(arguments)(text)[0]
    if failure := failure_of(result):
        raise ValueError(failure)
    if "warning" in result:
        warnings.warn(result["warning"], stacklevel=1)
    return result, int(failed > 0)


def summarize_as_one(arguments: argparse.Namespace) -> int:
    """Print one summary, or write it as a cited brief."""
    output: Path | None = arguments.output
    if output is not None and output.suffix.lower() not in FORMATS:
        raise ValueError("--combine writes one brief, so name a .md, .docx or .html file.")
    if output is not None:
        check_writable(output, arguments.inputs)
        if output.suffix.lower() == ".docx":
            import_extra("docx")
        if output.suffix.lower() in PAGE_FORMATS:
            arguments.explain = True
    as_json = arguments.explain or arguments.verify
    as_brief = output is not None or arguments.combine or arguments.cite
    if as_brief or (arguments.query and not as_json):
        arguments.cite = True
    result, status = summarized(arguments, reading_of(arguments))
    if output is not None:
        write_summary(result, output)
        return status
    if as_json:
        printed = json_line({"id": ", ".join(arguments.inputs), **result})
    elif as_brief:
        printed = render_markdown(result)
    else:
        printed = f"{_answer_line(result)}{result['summary_text']}\n".encode(errors="replace")
    sys.stdout.buffer.write(printed)
    sys.stdout.buffer.flush()
    return status


def _answer_line(result: SummaryResult) -> str:
    if not (answer := result.get("answer")):
        return ""
    return f"Answer: {one_line(answer['text'])} [{places(answer['cites'])}]\n\n"
