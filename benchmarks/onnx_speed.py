"""ONNX Runtime's speed beside ours, one text at a time. BART decodes greedily in both.

python benchmarks/onnx_speed.py test.jsonl EXPORT --rows 4
"""

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import torch
from measuring import cpu_name, load_pipeline, read_rows
from onnxruntime import InferenceSession

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/onnx_runtime.py"))


def abstractive(summarize, folder: Path) -> list[Callable[[str], str]]:
    options = {"num_beams": 1, "whole_sentences": False}
    return [
        lambda text: summarize(text, **options)[0]["summary_text"],
        EXAMPLE["Summarizer"](folder),
    ]


def extractive(summarize, folder: Path) -> list[Callable[[str], torch.Tensor]]:
    session = InferenceSession(folder / "onnx/model.onnx")

    @torch.no_grad()
    def ours(text: str) -> torch.Tensor:
        return summarize.model(**summarize.processor(text, return_tensors="pt")).logits

    def theirs(text: str) -> torch.Tensor:
        batch = summarize.processor(text, return_tensors="np")
        feed = {each.name: batch[each.name] for each in session.get_inputs()}
        return torch.from_numpy(session.run(["logits"], feed)[0])

    return [ours, theirs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article`")
    parser.add_argument("export", type=Path, help="what `hiergnn export --onnx` wrote")
    parser.add_argument("--rows", type=int, default=4)
    options = parser.parse_args()
    summarize = load_pipeline(str(options.export))
    writes = summarize.model.can_generate()
    texts = [row["article"].strip() for row in read_rows(options.file)]
    if writes:
        limit = summarize.model.config.max_position_embeddings
        texts = [each for each in texts if len(summarize.tokenizer(each).input_ids) <= limit]
    texts, outputs = texts[: options.rows], []

    print(cpu_name())
    systems = (abstractive if writes else extractive)(summarize, options.export)
    for name, system in zip(("PyTorch", "ONNX Runtime"), systems, strict=True):
        for text in texts[:2]:  # Ours packs its weights after a few texts.
            system(text)
        start = time.perf_counter()
        outputs.append(list(map(system, texts)))
        print(f"{name}: {(time.perf_counter() - start) / len(texts):.2f} s a text")
    pairs = list(zip(*outputs, strict=True))
    if writes:
        print(f"Equal summaries: {sum(one == other for one, other in pairs)} of {len(pairs)}")
    else:
        print(f"Largest difference: {max((one - other).abs().max() for one, other in pairs):.1e}")


if __name__ == "__main__":
    main()
