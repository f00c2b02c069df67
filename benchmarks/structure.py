"""Sentence boundaries and the model's tree, against annotated documents such as GUM's.

python benchmarks/structure.py documents.jsonl

Each row has `article`, `sentences` (character spans) and `parents` (null for the root).
"""

import argparse
from bisect import bisect_right

import torch
from measuring import load_pipeline, read_rows

from hf_hiergnn.document.sentences import sentence_spans
from hf_hiergnn.graph.best_tree import best_parents
from hf_hiergnn.summarize.options import Options


def f1(found: set[tuple[int, int]], true: set[tuple[int, int]]) -> float:
    return 2 * len(found & true) / (len(found) + len(true))


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    parser.add_argument("--precision")
    arguments = parser.parse_args()
    summarize = load_pipeline(arguments.model, precision=arguments.precision)
    runner = summarize._summarizer.request(Options(arguments.precision)).runner
    encoder = summarize.model.get_encoder()

    starts: dict[str, set[tuple[int, int]]] = {"true": set(), "text": set(), "token ids": set()}
    parents: dict[str, list[int | None]] = {"true": [], "tree": [], "previous sentence": []}
    for number, row in enumerate(read_rows(arguments.file)):
        text, true = row["article"], [start for start, _ in row["sentences"]]
        tokens = summarize.tokenizer(text, return_offsets_mapping=True, verbose=False)
        inputs = runner.batch([tokens.input_ids])
        offsets, found = tokens.offset_mapping, encoder.sentences(*inputs)[0].tolist()
        opening = [offsets[found.index(each)][0] for each in range(1, found[-1] + 1)]
        starts["true"] |= {(number, start) for start in true[1:]}
        starts["text"] |= {(number, start) for start, _ in sentence_spans(text)[1:]}
        starts["token ids"] |= {(number, start) for start in opening}

        # The tree is built over the annotated sentences, so that parents can be compared.
        given = [max(bisect_right(true, end - 1) - 1, 0) for _, end in offsets[:-1]]
        given_ids = torch.tensor([[*given, given[-1]]])
        graph = runner.encode(*inputs, sentence_ids=given_ids)
        parents["true"] += row["parents"]
        parents["tree"] += best_parents(graph.trees[-1], len(true))
        parents["previous sentence"] += [None, *range(len(true) - 1)]

    for name in ("text", "token ids"):
        print(f"Boundaries in {name}: F1 {f1(starts[name], starts['true']):.3f}")
    for name in ("tree", "previous sentence"):
        right = [one == other for one, other in zip(parents[name], parents["true"], strict=True)]
        print(f"Parents by {name}: {sum(right) / len(right):.1%} of {len(right)}")


if __name__ == "__main__":
    main()
