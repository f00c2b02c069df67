"""What graph-selection attention selects, as the model reads its own summaries again.

python benchmarks/graph_attention.py test.jsonl predictions.jsonl --rows 200

The predictions are those of `hiergnn evaluate`, in the order of the rows.
"""

import argparse
from itertools import groupby

import torch
from explanations import copied_from
from measuring import load_pipeline, read_rows

from hf_hiergnn.document.sentences import sentence_spans
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.training.measures import relative_entropy


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article`")
    parser.add_argument("predictions", help="JSON Lines with `summary_text`")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    parser.add_argument("--precision")
    arguments = parser.parse_args()
    summarize = load_pipeline(arguments.model, precision=arguments.precision)
    runner = summarize._summarizer.request(Options(arguments.precision)).runner
    tokenizer, entropies, hits = summarize.tokenizer, [], []
    rows = (read_rows(file, arguments.rows) for file in (arguments.file, arguments.predictions))
    for row, prediction in zip(*rows, strict=True):
        ids = tokenizer(row["article"], truncation=True, max_length=1024)
        summary = prediction["summary_text"]
        labels = tokenizer(summary, return_offsets_mapping=True, return_tensors="pt")
        encoded = runner.encode(*runner.batch([ids.input_ids]))
        output = summarize.model(
            encoder_outputs=encoded, labels=labels.input_ids, output_graph=True
        )
        count, steps = encoded.sentence_mask.sum(1), labels.attention_mask.bool()
        entropies.append([relative_entropy(each, count, steps) for each in output.graph_attentions])

        pairs = zip(encoded.sentence_ids[0].tolist(), ids.input_ids, strict=True)
        sentences = [
            tokenizer.decode([token for _, token in group], skip_special_tokens=True)
            for _, group in groupby(pairs, key=lambda pair: pair[0])
        ]
        attention = torch.cat(output.graph_attentions).mean((0, 1))  # over layers and heads
        token_ends = labels.offset_mapping[0, :, 1]
        for start, end in sentence_spans(summary):
            if originals := copied_from(summary[start:end], sentences):
                in_sentence = (token_ends > start) & (token_ends <= end)
                hits.append(int(attention[in_sentence].sum(0).argmax()) in originals)

    by_layer = torch.tensor(entropies).nanmean(0)
    print("Entropy over uniform, by layer:", " ".join(f"{each:.2f}" for each in by_layer))
    print(f"Near copies whose most attended sentence is their original: {sum(hits)} of {len(hits)}")


if __name__ == "__main__":
    main()
