"""`hiergnn explain`"""

from pathlib import Path

from hf_hiergnn.cli.arguments import Parser, add_model_options
from hf_hiergnn.cli.single import summarized
from hf_hiergnn.jobs.inputs import is_one_text
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.render import may_write
from hf_hiergnn.render.page import is_page, render_page


def main(argv: list[str]) -> int:
    parser = Parser(
        "hiergnn explain", description="Write a page that shows where a summary came from."
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="one document, or - for stdin")
    parser.add_argument("--output", type=Path, required=True, help="the HTML file to write")
    parser.add_argument("--combine", action="store_true", help="one brief of several documents")
    parser.add_argument("--encoding", default="utf-8")
    add_model_options(parser)
    arguments = parser.parse_args(argv)
    output, arguments.explain = arguments.output, True
    if not (arguments.combine or is_one_text(arguments.inputs)):
        raise ValueError("explain takes one document. For a folder or a table, add --combine.")
    if not may_write(output, is_page):
        raise ValueError(f"{output} exists and this command did not write it. Name another output.")
    result, status = summarized(arguments, Reading(arguments.encoding))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(render_page(result), encoding="utf-8", errors="replace")
    return status
