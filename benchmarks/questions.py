"""How many of five sentences chosen for a question lie in the passage that people marked.

python benchmarks/questions.py meetings.jsonl

Each row has `article` and `questions`, each with a `question` and inclusive ranges of `lines`.
"""

import argparse
from functools import lru_cache
from statistics import fmean

import torch
from measuring import load_pipeline, read_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--model", default="attngcn-documents")
    options = parser.parse_args()
    summarize = load_pipeline(options.model, num_sentences=5, explain=True)
    # A meeting is encoded once for all its questions.
    encode = summarize.model.encode
    once = lru_cache(4)(lambda *rows: encode(*(torch.tensor([each]) for each in rows)))
    summarize.model.encode = lambda input_ids, sentence_ids: once(
        tuple(input_ids[0].tolist()), tuple(sentence_ids[0].tolist())
    )
    inside, chance = [], []
    for row in read_rows(options.file):
        text = row["article"]
        for asked in row["questions"]:
            marked = {line for first, last in asked["lines"] for line in range(first, last + 1)}
            sentences = summarize(text, query=asked["question"])[0]["sentences"]
            lines = (text.count("\n", 0, each["start"]) for each in sentences if each["selected"])
            inside.append(sum(line in marked for line in lines) / 5)
            chance.append(len(marked) / (text.count("\n") + 1))
    print(f"{len(inside)} questions: {fmean(inside):.1%} inside, and {fmean(chance):.1%} by chance")


if __name__ == "__main__":
    main()
