"""The commands' work where the inputs give one summary, and not rows."""

import argparse
import sys
import warnings
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from hf_hiergnn.cli.arguments import pipeline_options, reading_of
from hf_hiergnn.explain.handout import cited_sentences, is_handout, render_handout
from hf_hiergnn.explain.origins import Origin
from hf_hiergnn.jobs.combining import combined
from hf_hiergnn.jobs.inputs import read_documents, read_one_text
from hf_hiergnn.jobs.lines import json_line
from hf_hiergnn.readers.document import Reading

_WORDS_OF_A_COMBINED_BRIEF = 250


class Summarized(NamedTuple):
    text: str
    origins: list[Origin]
    result: dict[str, Any]
    status: int


def summarized(arguments: argparse.Namespace, reading: Reading) -> Summarized:
    warning, failed = None, 0
    if arguments.combine:
        text, origins, failed = combined(read_documents(arguments.inputs, reading))
        if (
            not {"words", "num_sentences", "ratio", "max_length", "max_new_tokens"}
            & pipeline_options(arguments).keys()
        ):
            arguments.words = _WORDS_OF_A_COMBINED_BRIEF
    else:
        document = read_one_text(arguments.inputs[0], reading)
        text, origins, warning = (
            document.text,
            [Origin(Path(document.id).name, 0)],
            document.warning,
        )
    pipeline_options(arguments)  # A bad one fails before torch is imported.
    from hf_hiergnn.cli.running import open_pipeline

    result = open_pipeline(arguments)(text)[0]
    if warning := " ".join(filter(None, (warning, result.get("warning")))):
        warnings.warn(warning, stacklevel=1)
        result["warning"] = warning
    return Summarized(text, origins, result, int(failed > 0))


def summarize_as_one(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    if output is not None and output.suffix.lower() not in (".md", ".markdown"):
        raise ValueError("--combine writes one brief, so name a .md file as the output.")
    if output is not None and output.exists() and output.stat().st_size and not is_handout(output):
        raise ValueError(f"{output} exists and this command did not write it. Name another output.")
    text, origins, result, status = summarized(arguments, reading_of(arguments))
    if output is not None:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(
            render_handout(text, origins, result, arguments.query), "utf-8", "replace"
        )
        return status
    if arguments.explain or arguments.verify:
        row = {"id": ", ".join(arguments.inputs), **result}
        if arguments.combine:
            row["sources"] = list(chain.from_iterable(cited_sentences(text, origins, result)))
        printed = json_line(row)
    elif arguments.combine:
        printed = render_handout(text, origins, result, arguments.query).encode(errors="replace")
    else:
        printed = f"{result['summary_text']}\n".encode()
    sys.stdout.buffer.write(printed)
    sys.stdout.buffer.flush()
    return status
