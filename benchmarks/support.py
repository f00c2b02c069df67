"""`check_support` against people's judgements.

python benchmarks/support.py claims.jsonl

Each row has `article`, `claim`, `supported` and the `source` of its label.
"""

import argparse
from collections import defaultdict
from statistics import fmean

from measuring import print_row, read_rows

from hf_hiergnn.evaluation import check_support


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    judged = defaultdict(lambda: ([], []))
    for row in read_rows(parser.parse_args().file):
        checks = check_support(row["article"], row["claim"])
        found = min(each["support"] for each in checks), all(each["supported"] for each in checks)
        judged[row["source"]][row["supported"]].append(found)
    print_row("source", "AUC", "% of false claims passed", "% of true claims doubted")
    table = []
    for source, (false, true) in sorted(judged.items()):
        area = fmean((good > bad) + (good == bad) / 2 for good, _ in true for bad, _ in false)
        passed, doubted = fmean(each for _, each in false), 1 - fmean(each for _, each in true)
        table.append((area, 100 * passed, 100 * doubted))
        print_row(source, f"{area:.3f}", *table[-1][1:])
    area, *errors = map(fmean, zip(*table, strict=True))
    print_row("mean", f"{area:.3f}", *errors)


if __name__ == "__main__":
    main()
