"""This package, stock transformers and CTranslate2, in alternation on the same rows.

python benchmarks/speed.py test.jsonl --rows 16
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from measuring import cpu_name, own_process, peak_gigabytes, print_row, read_rows, timed

BACKBONE = "facebook/bart-large-cnn"
BATCH = 8
# Each system, and whether it also runs in batches.
SYSTEMS = {
    "stock float32": False,
    "generate float32": False,  # the paper's model, warm-started, through `model.generate`
    "fresh float32": False,  # a fresh graph, through the pipeline
    "ctranslate2 float32": True,
    "ctranslate2 int8": True,
    "ours float32": True,
    "ours bfloat16": True,
    "ours int8": True,
}
ARTICLE = Path(__file__).parents[1] / "examples/article.txt"
SHORT_TEXT = b"The harbour board met on Monday. It agreed to replace the old ferry next year."

Summarize = Callable[[list[str]], list[str]]
_loaded: list[Summarize] = []  # the one system of this process


def _through_generate(model: Any, tokenizer: Any) -> Summarize:
    def summarize(texts: list[str]) -> list[str]:
        inputs = tokenizer(texts, truncation=True, max_length=1024, return_tensors="pt")
        return tokenizer.batch_decode(model.generate(**inputs), skip_special_tokens=True)

    return summarize


def _through_ctranslate2(folder: str, precision: str, tokenizer: Any) -> Summarize:
    import ctranslate2

    threads = int(os.environ["OMP_NUM_THREADS"])
    translator = ctranslate2.Translator(folder, compute_type=precision, intra_threads=threads)

    def summarize(texts: list[str]) -> list[str]:
        ids = tokenizer(texts, truncation=True, max_length=1024).input_ids
        # The backbone's own settings. CTranslate2 does not count the start and end tokens.
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(each) for each in ids],
            target_prefix=[["<s>"]] * len(texts),
            beam_size=4,
            length_penalty=2.0,
            min_decoding_length=55,
            max_decoding_length=140,
            no_repeat_ngram_size=3,
        )
        return [tokenizer.convert_tokens_to_string(each.hypotheses[0][1:]) for each in results]

    return summarize


def load(system: str, converted: str) -> None:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

    kind, precision = system.split()
    tokenizer = AutoTokenizer.from_pretrained(BACKBONE)
    if kind == "ctranslate2":
        return _loaded.append(_through_ctranslate2(converted, precision, tokenizer))
    if kind == "stock":
        model = AutoModelForSeq2SeqLM.from_pretrained(BACKBONE)
        return _loaded.append(_through_generate(model, tokenizer))

    from hf_hiergnn import HierGNNBartForConditionalGeneration

    model = None
    if kind != "ours":
        model = HierGNNBartForConditionalGeneration.from_pretrained(BACKBONE)
    if kind == "generate":
        return _loaded.append(_through_generate(model, tokenizer))
    options = {"truncation": True, "whole_sentences": False, "batch_size": BATCH}
    ours = pipeline("summarization", model, device="cpu", precision=precision, **options)
    return _loaded.append(lambda texts: [each["summary_text"] for each in ours(texts)])


def run(texts: list[str]) -> tuple[float, list[str], float]:
    seconds, summaries = timed(_loaded[0], texts)
    return seconds, [each.strip() for each in summaries], peak_gigabytes()


def convert(folder: str) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(BACKBONE).convert(folder, force=True)


def compare(rows: list[dict[str, Any]], systems: list[str], converted: str, alone: int) -> None:
    processes = {system: own_process() for system in systems}
    for system, process in processes.items():
        process.submit(load, system, converted).result()
        if system.startswith(("ours", "fresh")):  # These pack their weights on first use.
            process.submit(run, [ARTICLE.read_text()]).result()
    seconds: dict[tuple[str, int], float] = defaultdict(float)
    summaries: dict[tuple[str, int], list[str]] = defaultdict(list)
    peaks = {}
    for size in (1, BATCH):
        count = min(alone, len(rows)) if size == 1 else len(rows)
        for first in range(0, count, size):
            texts = [row["article"] for row in rows[first : first + size]]
            for system in (each for each in systems if size == 1 or SYSTEMS[each]):
                took, written, peaks[system, size] = processes[system].submit(run, texts).result()
                seconds[system, size] += took / count
                summaries[system, size] += written
    for process in processes.values():
        process.shutdown()

    from hf_hiergnn.evaluation import Rouge

    references = [row["summary"] for row in rows]
    print_row("system", "batch", "s a document", "peak GB", "ROUGE-1", "same as the first")
    for key, written in summaries.items():
        scores = Rouge().compute(predictions=written, references=references[: len(written)])
        same = sum(map(str.__eq__, written, summaries[systems[0], 1]))
        print_row(*key, seconds[key], peaks[key], scores["rouge1"], same)


def compare_start_up() -> None:
    commands = {
        "importing BART": ["-c", "from transformers import BartForConditionalGeneration"],
        "summarizing two sentences": ["-m", "hf_hiergnn", "summarize", "-"],
        "--help": ["-m", "hf_hiergnn", "summarize", "--help"],
    }
    run_quietly = partial(subprocess.run, input=SHORT_TEXT, check=True, capture_output=True)
    rounds = [
        [timed(run_quietly, [sys.executable, *each])[0] for each in commands.values()]
        for _ in range(3)
    ]
    for name, seconds in zip(commands, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {median(seconds):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article` and `summary`")
    parser.add_argument("--rows", type=int, default=16)
    parser.add_argument("--alone", type=int, default=16, help="the rows that also run singly")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    print(f"{cpu_name()}, {options.threads} threads")
    with tempfile.TemporaryDirectory() as converted:
        if any("ctranslate2" in system for system in options.systems):
            with own_process() as process:
                process.submit(convert, converted).result()
        compare(read_rows(options.file, options.rows), options.systems, converted, options.alone)
    compare_start_up()


if __name__ == "__main__":
    main()
