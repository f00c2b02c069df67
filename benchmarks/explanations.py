"""How good a model's explanations are.

python benchmarks/explanations.py test.jsonl predictions.jsonl --model hiergnn-bart-cnn

`predictions.jsonl` is what `hiergnn evaluate` wrote for that model on the first of those rows.
"""

import argparse
from pathlib import Path

import torch
from measuring import load_pipeline, read_rows
from rouge_score.rouge_scorer import RougeScorer

from hf_hiergnn.evaluation.baselines import baseline
from hf_hiergnn.evaluation.report import score_report, score_table
from hf_hiergnn.explain.sources import explain
from hf_hiergnn.readers.document import tidy
from hf_hiergnn.summarize.options import Options

NEAR_COPY = 0.8  # of a summary sentence's word pairs, found in one source sentence


def copied_from(written: str, sentences: list[str]) -> set[int]:
    scorer = RougeScorer(["rouge2"])
    shares = (scorer.score(each, written)["rouge2"].precision for each in sentences)
    return {index for index, share in enumerate(shares) if share >= NEAR_COPY}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article` and `summary`")
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    parser.add_argument("--precision")
    arguments = parser.parse_args()
    summaries = [row["summary_text"] for row in read_rows(arguments.predictions)]
    rows = read_rows(arguments.file, len(summaries))
    summarizer = load_pipeline(arguments.model, precision=arguments.precision)._summarizer
    options = summarizer.request(Options(arguments.precision, truncation=True))

    top_three, leads, hits = [], [], []
    for row, summary in zip(rows, summaries, strict=True):
        read = summarizer.prepare(tidy(row["article"]), options).excerpt
        result = explain(options.runner, summarizer.reader, read, summary)
        sentences = [each["text"] for each in result["sentences"]]
        ranked = sorted(range(len(sentences)), key=lambda at: -result["sentences"][at]["score"])
        top_three.append("\n".join(sentences[at] for at in sorted(ranked[:3])))
        leads.append(baseline("lead-3")(read.source, ""))
        for source in result["sources"]:
            if originals := copied_from(source["text"], sentences):
                hits.append(source["sentences"][0] in originals)

    print("The three sentences with the highest score:")
    print(score_table(score_report(top_three, [row["summary"] for row in rows], {"lead-3": leads})))
    print(f"Near copies whose first source is their original: {sum(hits)} of {len(hits)}")


if __name__ == "__main__":
    main()
