"""Time and memory by a document's length. The documents are a file's articles, joined.

python benchmarks/length.py test.jsonl --model attngcn-news --words 5000 20000 50000 200000
"""

import argparse
import time
from itertools import cycle, islice

from measuring import cpu_name, load_pipeline, peak_gigabytes, print_row, read_rows, timed
from torch import nn


class Stopwatch:
    """Adds up the time spent inside a module."""

    def __init__(self, module: nn.Module) -> None:
        self.seconds = 0.0
        module.register_forward_pre_hook(lambda *_: self._add(-time.perf_counter()))
        module.register_forward_hook(lambda *_: self._add(time.perf_counter()))

    def _add(self, seconds: float) -> None:
        self.seconds += seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article`")
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    parser.add_argument("--words", nargs="+", type=int, default=[5000, 20_000, 50_000, 200_000])
    parser.add_argument("--precision")
    parser.add_argument("--explain", action="store_true")
    options = parser.parse_args()
    articles = [row["article"] for row in read_rows(options.file)]
    summarize = load_pipeline(options.model, precision=options.precision)
    summarize(articles[0])

    print(f"{cpu_name()}, {options.model}")
    if backbone := getattr(summarize.model, "backbone", None):
        inside = Stopwatch(backbone)
        seconds, _ = timed(summarize, articles[:50], batch_size=8)
        print(f"On 50 articles, the pipeline takes {seconds / inside.seconds:.2f} of its backbone.")
    print_row("words", "seconds", "peak GB")
    for count in sorted(options.words):
        text = " ".join(islice(cycle(" ".join(articles).split()), count))
        print_row(count, timed(summarize, text, explain=options.explain)[0], peak_gigabytes())


if __name__ == "__main__":
    main()
