"""Summarize a large table on several workers: workers.py IN.jsonl OUT.jsonl MODEL"""

import sys

from datasets import Features, Value, load_dataset
from transformers import pipeline

import hf_hiergnn  # noqa: F401

if __name__ == "__main__":
    table, output, model = sys.argv[1:]
    summarize = pipeline("summarization", model, device="cpu", on_error="return", batch_size=8)

    def summaries(texts: list[str]) -> dict[str, list[str | None]]:
        results = summarize(texts)
        return {name: [each.get(name) for each in results] for name in ("summary_text", "error")}

    rows = load_dataset("json", data_files=table, split="train")
    features = Features(**rows.features, summary_text=Value("string"), error=Value("string"))
    # Each worker gets a copy of the model. A second run finds the results in the cache.
    rows = rows.map(summaries, input_columns="article", batched=True, num_proc=2, features=features)
    rows.to_json(output)
