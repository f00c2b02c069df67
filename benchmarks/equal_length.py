"""Two systems' ROUGE, with each pair of summaries cut to the shorter one's words.

python benchmarks/equal_length.py test.jsonl ours/predictions.jsonl theirs/predictions.jsonl
"""

import sys

from measuring import read_rows

from hf_hiergnn.evaluation.report import score_report, score_table

if __name__ == "__main__":
    rows, *systems = map(read_rows, sys.argv[1:])
    pairs = [[each["summary_text"].split() for each in pair] for pair in zip(*systems, strict=True)]
    ours, theirs = ([" ".join(pair[at][: min(map(len, pair))]) for pair in pairs] for at in (0, 1))
    references = [row["summary"] for row in rows[: len(ours)]]
    print(score_table(score_report(ours, references, {"theirs": theirs})))
