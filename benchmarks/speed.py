"""This package, stock transformers and CTranslate2, in alternation on the same rows.

python benchmarks/speed.py test.jsonl --rows 16

It runs bart-large-cnn and then flan-t5-base, unless --model names others. With --before, the `src`
folder of an earlier checkout runs in the same alternation.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from measuring import cpu_name, own_process, peak_gigabytes, print_row, read_rows, timed

BACKBONE = "facebook/bart-large-cnn"  # for which ours is the default model
BATCH = 8
# Each system, and whether it also runs in batches.
SYSTEMS = {
    "stock float32": False,
    "generate float32": False,  # the paper's model, through `model.generate`
    "passed float32": True,  # the paper's model, passed to the pipeline
    "ctranslate2 float32": True,
    "ctranslate2 int8": True,
    "ours float32": True,
    "ours bfloat16": True,
    "ours int8": True,
    "before float32": True,
    "before int8": True,
}
OF_BART_ALONE = "generate", "passed"
STOCK = "stock float32", 1
ARTICLE = Path(__file__).parents[1] / "examples/article.txt"
SHORT_TEXT = b"The harbour board met on Monday. It agreed to replace the old ferry next year."

Run = tuple[str, int]  # a system and a batch size
Summarize = Callable[[list[str]], list[str]]
_loaded: list[Summarize] = []  # the one system of this process


class Task:
    """A model's own settings for summarization, which every system is given."""

    def __init__(self, name: str) -> None:
        from transformers import AutoConfig, AutoTokenizer

        config, self.tokenizer = (
            AutoConfig.from_pretrained(name),
            AutoTokenizer.from_pretrained(name),
        )
        self.search = dict(config.task_specific_params["summarization"])
        self._prefix = self.search.pop("prefix", "")
        self._limit = getattr(config, "max_position_embeddings", None) or config.n_positions
        self.forced = ["<s>"] if config.model_type == "bart" else []

    def inputs(self, texts: list[str], **options: Any) -> Any:
        prompts = [self._prefix + text for text in texts]
        return self.tokenizer(prompts, truncation=True, max_length=self._limit, **options)


def _through_generate(model: Any, task: Task) -> Summarize:
    def summarize(texts: list[str]) -> list[str]:
        written = model.generate(**task.inputs(texts, return_tensors="pt"), **task.search)
        return task.tokenizer.batch_decode(written, skip_special_tokens=True)

    return summarize


def _through_ctranslate2(folder: str, precision: str, task: Task) -> Summarize:
    import ctranslate2

    threads = int(os.environ["OMP_NUM_THREADS"])
    translator = ctranslate2.Translator(folder, compute_type=precision, intra_threads=threads)

    def summarize(texts: list[str]) -> list[str]:
        tokenizer, search, skipped = task.tokenizer, task.search, len(task.forced)
        # CTranslate2 does not count the start and end tokens.
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(each) for each in task.inputs(texts).input_ids],
            target_prefix=[task.forced] * len(texts) if task.forced else None,
            beam_size=search["num_beams"],
            length_penalty=search["length_penalty"],
            min_decoding_length=search["min_length"] - 1,
            max_decoding_length=search["max_length"] - 2,
            no_repeat_ngram_size=search["no_repeat_ngram_size"],
        )
        return [
            tokenizer.convert_tokens_to_string(each.hypotheses[0][skipped:]) for each in results
        ]

    return summarize


def _papers_model() -> Any:
    """It writes stock's tokens, and does all the work of a trained graph."""
    from hf_hiergnn import HierGNNBartForConditionalGeneration

    model = HierGNNBartForConditionalGeneration.from_pretrained(BACKBONE)
    for layer in model.get_decoder().layers:  # The fast path would skip a branch of exact zeros.
        layer.graph.attention.out_proj.bias.data.fill_(1e-30)
    return model


def load(system: str, name: str, converted: str, before: str | None) -> None:
    from transformers import AutoModelForSeq2SeqLM, pipeline

    warnings.filterwarnings("ignore", "The text was cut")
    kind, precision = system.split()
    task = Task(name)
    if kind == "ctranslate2":
        return _loaded.append(_through_ctranslate2(converted, precision, task))
    if kind == "stock":
        model = AutoModelForSeq2SeqLM.from_pretrained(name)
        return _loaded.append(_through_generate(model, task))

    if kind == "before":
        sys.path.insert(0, str(before))
    import hf_hiergnn  # noqa: F401

    model = _papers_model() if kind in OF_BART_ALONE else None if name == BACKBONE else name
    if kind == "generate":
        return _loaded.append(_through_generate(model, task))
    options = {"truncation": True, "whole_sentences": False, "batch_size": BATCH}
    ours = pipeline("summarization", model, device="cpu", precision=precision, **options)
    return _loaded.append(lambda texts: [each["summary_text"] for each in ours(texts)])


def run(texts: list[str]) -> tuple[float, list[str], float]:
    seconds, summaries = timed(_loaded[0], texts)
    return seconds, [each.strip() for each in summaries], peak_gigabytes()


def convert(name: str, folder: str) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(name).convert(folder, force=True)


def compare(options: argparse.Namespace, model: str, systems: list[str], converted: str) -> None:
    rows, alone = read_rows(options.file, options.rows), options.alone
    processes = {system: own_process() for system in systems}
    for system, process in processes.items():
        process.submit(load, system, model, converted, options.before).result()
        # These pack their weights on first use.
        if system.startswith(("ours", "passed", "before")):
            process.submit(run, [ARTICLE.read_text()]).result()
    seconds: dict[Run, float] = defaultdict(float)
    summaries: dict[Run, list[str]] = defaultdict(list)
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

    beside_others = "times stock", "times CTranslate2", "peak GB", "of stock's", "equal to stock's"
    print_row("system", "batch", "s a document", *beside_others)
    for key, written in summaries.items():
        system, size = key
        rival = f"ctranslate2 {system.split()[1]}", size
        speeds = [_ratio(seconds, other, key) for other in (STOCK, rival)]
        same = list(map(str.__eq__, written, summaries.get(STOCK, [])))
        memory = peaks[key], _ratio(peaks, key, STOCK)
        print_row(*key, seconds[key], *speeds, *memory, f"{sum(same)} of {len(same)}")


def _ratio(figures: dict[Run, float], above: Run, below: Run) -> float | str:
    return figures[above] / figures[below] if {above, below} <= figures.keys() else ""


def compare_start_up() -> None:
    commands = {
        "importing BART": ["-c", "from transformers import BartForConditionalGeneration"],
        "summarizing two sentences": ["-m", "hf_hiergnn", "summarize", "-"],
        "--help": ["-m", "hf_hiergnn", "summarize", "--help"],
    }
    run_quietly = partial(subprocess.run, input=SHORT_TEXT, check=True, capture_output=True)
    rounds = [
        [timed(run_quietly, [sys.executable, *each])[0] for each in commands.values()]
        for _ in range(5)
    ]
    medians = list(map(median, zip(*rounds, strict=True)))
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name}: {seconds:.2f} s, {seconds / medians[0]:.2f} of the import")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article`")
    parser.add_argument("--rows", type=int, default=16)
    parser.add_argument("--alone", type=int, default=16, help="the rows that also run singly")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--model", nargs="+", default=[BACKBONE, "google/flan-t5-base"])
    parser.add_argument("--before")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    for model in options.model:
        left_out = OF_BART_ALONE * (model != BACKBONE) + ("before",) * (not options.before)
        systems = [each for each in options.systems if not each.startswith(left_out)]
        print(f"{model} on {cpu_name()}, {options.threads} threads")
        with tempfile.TemporaryDirectory() as converted:
            if any("ctranslate2" in system for system in systems):
                with own_process() as process:
                    process.submit(convert, model, converted).result()
            compare(options, model, systems, converted)
    if BACKBONE in options.model:
        compare_start_up()


if __name__ == "__main__":
    main()
