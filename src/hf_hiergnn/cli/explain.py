"""`hiergnn explain`"""

from pathlib import Path

from hf_hiergnn.cli.arguments import Parser, add_model_options
from hf_hiergnn.explain.page import is_page, render_page
from hf_hiergnn.jobs.inputs import is_one_text, read_one_text
from hf_hiergnn.readers.document import Reading


def main(argv: list[str]) -> int:
    parser = Parser(
        "hiergnn explain", description="Write a page that shows where a summary came from."
    )
    parser.add_argument("input", metavar="INPUT", help="one document, or - for stdin")
    parser.add_argument("--output", type=Path, required=True, help="the HTML file to write")
    parser.add_argument("--encoding", default="utf-8")
    add_model_options(parser)
    arguments = parser.parse_args(argv)
    output = arguments.output
    if not is_one_text([arguments.input]):
        raise ValueError(f"{arguments.input} is a folder or a table. explain takes one document.")
    if output.exists() and output.stat().st_size and not is_page(output):
        raise ValueError(f"{output} exists and this command did not write it. Name another output.")
    document = read_one_text(arguments.input, Reading(arguments.encoding))
    from hf_hiergnn.cli.running import open_pipeline

    [result] = open_pipeline(arguments)(document.text, explain=True)
    output.parent.mkdir(parents=True, exist_ok=True)
    page = render_page(Path(document.id).name, document.text, result)
    output.write_text(page, encoding="utf-8", errors="replace")
    return 0
