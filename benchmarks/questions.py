"""How often a question gets its answer, and how often one with no answer draws a warning.

python benchmarks/questions.py rows.jsonl

Each row has `article` and `questions`. Each of those has a `question`, and its answer as `quotes`,
as `start` and `end` or, for a topic, as inclusive ranges of `lines`. A row may list questions that
its text does not answer, under `unanswered` or `foreign`. With --seconds, questions are timed.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, median
from typing import Any

from measuring import cpu_name, load_pipeline, print_row, read_rows, timed

from hf_hiergnn.evaluation.key_facts import states

TIMED_WORDS = 10_000


def outcomes(summarize: Any, row: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """Yield each measure's name and value, for each of a row's questions."""
    text = row["article"]
    for asked in row["questions"]:
        count = 5 if "lines" in asked else 3
        [result] = summarize(text, query=asked["question"], num_sentences=count, explain=True)
        chosen = [result["sentences"][each["sentences"][0]] for each in result["sources"]]
        if "lines" in asked:
            marked = {line for first, last in asked["lines"] for line in range(first, last + 1)}
            inside = sum(text.count("\n", 0, each["start"]) in marked for each in chosen)
            yield "sentences inside the marked passage, of five", inside / count
            yield "the same, by chance", len(marked) / (text.count("\n") + 1)
        else:
            if "quotes" in asked:
                right = [states(each["text"], asked["quotes"]) for each in result["sources"]]
            else:
                right = [s["start"] < asked["end"] and asked["start"] < s["end"] for s in chosen]
            yield "the answer is in the first sentence", any(right[:1])
            yield "the answer is in three sentences", any(right)
        yield "answerable, and warned", "warning" in result
    for kind in ("unanswered", "foreign"):
        for question in row.get(kind, ()):
            yield f"{kind}, and warned", "warning" in summarize(text, query=question)[0]


def time_questions(summarize: Any, rows: list[dict[str, Any]]) -> None:
    """Time an extract, a first question and a second, on texts cut to `TIMED_WORDS`."""
    summarize(rows[0]["article"][:2000], query="Who wrote it?")
    times = []
    for row in [each for each in rows if len(each["article"].split()) >= TIMED_WORDS][:3]:
        rest = row["article"].split(maxsplit=TIMED_WORDS)[TIMED_WORDS:]
        text = row["article"].removesuffix("".join(rest))
        queries = None, *(each["question"] for each in row["questions"][:2])
        times.append([timed(summarize, text, query=each)[0] for each in queries])
    print(cpu_name())
    print_row("an extract", "a first question", "a second")
    print_row(*map(median, zip(*times, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--model", default="attngcn-documents")
    parser.add_argument("--precision")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seconds", action="store_true")
    options = parser.parse_args()
    summarize = load_pipeline(options.model, precision=options.precision)
    rows = read_rows(options.file, options.rows)
    if options.seconds:
        time_questions(summarize, rows)
        return
    found = defaultdict(list)
    for row in rows:
        for name, value in outcomes(summarize, row):
            found[name].append(value)
    print_row("measure", "questions", "%")
    for name, values in found.items():
        print_row(name, len(values), 100 * fmean(values))


if __name__ == "__main__":
    main()
