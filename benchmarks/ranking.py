"""The time of an extract in each precision, beside its backbone alone in ONNX Runtime.

python benchmarks/ranking.py test.jsonl --rows 6

ONNX Runtime gets the same sentences, tokenized beforehand and in the same batches. With --before,
the `src` folder of an earlier checkout runs in the same alternation.
"""

import argparse
import os
import sys
from collections.abc import Callable
from statistics import median

from measuring import cpu_name, load_pipeline, own_process, print_row, read_rows, timed

ONNX_BACKBONE = "Xenova/all-MiniLM-L6-v2"
ONNX_FILES = {"float32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
_loaded: list[Callable[[str], float]] = []  # the one system of this process


def _in_onnx_runtime(precision: str) -> Callable[[str], float]:
    import torch
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions

    from hf_hiergnn.document.parser import parse
    from hf_hiergnn.models.windows import padded, slices_by_length

    settings = SessionOptions()
    settings.intra_op_num_threads = os.cpu_count()
    session = InferenceSession(hf_hub_download(ONNX_BACKBONE, ONNX_FILES[precision]), settings)
    processor = load_pipeline("attngcn-documents").processor

    def seconds(text: str) -> float:
        pieces = processor.tokenize(parse(text)).pieces
        sentences = sorted((torch.tensor(each.ids) for each in pieces), key=len, reverse=True)
        total = 0.0
        for some in slices_by_length(list(map(len, sentences)), torch.device("cpu")):
            ids, mask = (each.numpy() for each in padded(sentences[some], 0))
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            total += timed(session.run, None, feed)[0]
        return total

    return seconds


def load(system: str, model: str, before: str | None) -> None:
    kind, precision = system.rsplit(" ", 1)
    if kind == "ONNX Runtime":
        return _loaded.append(_in_onnx_runtime(precision))
    if kind == "before":
        sys.path.insert(0, str(before))
    summarize = load_pipeline(model, precision=precision)
    return _loaded.append(lambda text: timed(summarize, text)[0])


def run(text: str) -> float:
    return _loaded[0](text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article`")
    parser.add_argument("--model", default="attngcn-documents")
    parser.add_argument("--rows", type=int, default=6)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--before")
    options = parser.parse_args()
    texts = [row["article"] for row in read_rows(options.file, options.rows)]
    systems = [f"{kind} {each}" for kind in ("ours", "ONNX Runtime") for each in ONNX_FILES]
    processes = {
        each: own_process() for each in systems + ["before float32"] * bool(options.before)
    }
    for system, process in processes.items():
        process.submit(load, system, options.model, options.before).result()
        process.submit(run, texts[0]).result()
    totals = dict.fromkeys(processes, 0.0)
    for text in texts:
        rounds = [
            [process.submit(run, text).result() for process in processes.values()]
            for _ in range(options.rounds)
        ]
        for system, seconds in zip(processes, zip(*rounds, strict=True), strict=True):
            totals[system] += median(seconds)
    words = sum(len(text.split()) for text in texts)
    print(cpu_name())
    print_row("system", "s for 10,000 words", "times ours in float32")
    for system, process in processes.items():
        print_row(system, totals[system] * 10_000 / words, totals[systems[0]] / totals[system])
        process.shutdown()


if __name__ == "__main__":
    main()
