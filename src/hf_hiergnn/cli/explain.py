"""`hiergnn explain`"""

from pathlib import Path

from hf_hiergnn.cli.arguments import Parser, add_model_options
from hf_hiergnn.cli.single import summarized
from hf_hiergnn.jobs.inputs import is_one_text
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.render import PAGE_FORMATS
from hf_hiergnn.render.files import check_writable, write_whole
from hf_hiergnn.render.page import render_page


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
    if output.suffix and output.suffix.lower() not in PAGE_FORMATS:
        raise ValueError(
            f"explain writes a page, and not a {output.suffix} file. Name an .html file."
        )
    check_writable(output, arguments.inputs)
    result, status = summarized(arguments, Reading(arguments.encoding))
    write_whole(output, render_page(result))
    return status
