"""Time and memory to read and parse a two-column PDF, by its pages.

python benchmarks/reading.py --pages 100 1000
"""

import argparse
import tempfile
import textwrap
from itertools import cycle
from pathlib import Path

from measuring import cpu_name, own_process, peak_gigabytes, print_row, timed
from reportlab.pdfgen.canvas import Canvas

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse

ARTICLE = Path(__file__).parents[1] / "examples/article.txt"


def write_pdf(path: Path, pages: int) -> None:
    canvas, lines = Canvas(str(path)), cycle(textwrap.wrap(ARTICLE.read_text(), 48))
    for page in range(pages):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(280, 35, f"Page {page + 1}")
        for at in range(100):
            canvas.drawString(50 + 260 * (at // 50), 740 - 12 * (at % 50), next(lines))
        canvas.showPage()
    canvas.save()


def read(path: Path) -> tuple[int, float, float, float]:
    reading, text = timed(read_document, path)
    return len(text.split()), reading, timed(parse, text)[0], peak_gigabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", nargs="+", type=int, default=[100, 1000])
    print(cpu_name())
    print_row("pages", "words", "s to read", "s to parse", "peak GB")
    for pages in parser.parse_args().pages:
        with tempfile.TemporaryDirectory() as folder, own_process() as process:
            write_pdf(path := Path(folder, "a.pdf"), pages)
            print_row(pages, *process.submit(read, path).result())


if __name__ == "__main__":
    main()
