"""`check_support` against people's judgements.

python benchmarks/support.py claims.jsonl

Each row has `article`, `claim`, `supported` and the `source` of its label.
"""

import argparse
from collections import defaultdict
from statistics import fmean

from measuring import print_row, read_rows

from hf_hiergnn.evaluation import check_support


def measures(false: list[tuple[float, bool]], true: list[tuple[float, bool]]) -> list[float]:
    """Return the percentages of a row of the table, from each claim's score and verdict."""
    area = fmean((good > bad) + (good == bad) / 2 for good, _ in true for bad, _ in false)
    passed, doubted = fmean(each for _, each in false), 1 - fmean(each for _, each in true)
    return [100 * each for each in (area, 1 - (passed + doubted) / 2, passed, doubted)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--rows", type=int)
    options, judged = parser.parse_args(), defaultdict(lambda: ([], []))
    for row in read_rows(options.file, options.rows):
        checks = check_support(row["article"], row["claim"])
        found = min(each["support"] for each in checks), all(each["supported"] for each in checks)
        judged[row["source"]][row["supported"]].append(found)
    print_row("source", "claims", "AUC", "balanced accuracy", "% false passed", "% true doubted")
    table = {source: measures(*judged[source]) for source in sorted(judged)}
    for source, row in table.items():
        print_row(source, sum(map(len, judged[source])), *row)
    print_row("mean of sources", "", *map(fmean, zip(*table.values(), strict=True)))
    false, true = ([each for own in judged.values() for each in own[side]] for side in (0, 1))
    print_row("all together", len(false + true), *measures(false, true))


if __name__ == "__main__":
    main()
