"""How good a model's explanations are.

python benchmarks/explanations.py test.jsonl --rows 100 --precision int8
"""

import argparse

from measuring import load_pipeline, read_rows
from rouge_score.rouge_scorer import RougeScorer

from hf_hiergnn.evaluation.baselines import baseline
from hf_hiergnn.evaluation.report import score_report, score_table

NEAR_COPY = 0.8  # of a summary sentence's word pairs, found in one source sentence


def copied_from(written: str, sentences: list[str]) -> set[int]:
    scorer = RougeScorer(["rouge2"])
    shares = (scorer.score(each, written)["rouge2"].precision for each in sentences)
    return {index for index, share in enumerate(shares) if share >= NEAR_COPY}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article` and `summary`")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    parser.add_argument("--precision")
    arguments = parser.parse_args()
    rows = read_rows(arguments.file, arguments.rows)
    summarize = load_pipeline(arguments.model, precision=arguments.precision, truncation=True)
    texts, top_three, hits = [row["article"] for row in rows], [], []
    for result in summarize(texts, explain=True, batch_size=8):
        sentences = [each["text"] for each in result["sentences"]]
        ranked = sorted(range(len(sentences)), key=lambda at: -result["sentences"][at]["score"])
        top_three.append("\n".join(sentences[at] for at in sorted(ranked[:3])))
        for source in result["sources"]:
            if originals := copied_from(source["text"], sentences):
                hits.append(source["sentences"][0] in originals)

    leads = [baseline("lead-3")(text, "") for text in texts]
    print("The three sentences with the highest score:")
    print(score_table(score_report(top_three, [row["summary"] for row in rows], {"lead-3": leads})))
    print(f"Near copies whose first source is their original: {sum(hits)} of {len(hits)}")


if __name__ == "__main__":
    main()
