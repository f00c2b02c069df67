"""Store what this checkout writes, for the release tests: store_release.py tests/release/COMMIT

Run it once at each release. Never write a stored release again.
"""

import argparse
import inspect
import json
import os
import sys
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path("tests").resolve()))

import torch
from safetensors.torch import save_file
from support import tiny
from support.stories import stories, story, write_rows
from transformers import Seq2SeqTrainingArguments, pipeline

import hf_hiergnn
from hf_hiergnn import evaluation
from hf_hiergnn.cli.main import main

TEXTS = [story(1, 5)["article"], story(2, 40)["article"]]
TRAIN = (
    "train --model bart --train-file rows.jsonl --output-dir training --max-steps 4 --save-steps 2 "
    "--root-loss-weight 0.5 --optim sgd --learning-rate 0.1 --use-cpu"
)
RUNS = {
    "bart.jsonl": "--model bart --num-beams 2",
    "attn-gcn.csv": "--model attn-gcn --num-sentences 1 --keep-columns summary",
    "attngcn-news.jsonl": "--model attngcn-news",
}


def store_models() -> dict:
    results, logits = {}, {}
    for family, build in tiny.FAMILIES.items():
        model, preprocessor = build()
        tiny.save(Path(family), model, preprocessor)
        results[family] = pipeline("summarization", family, device="cpu")(TEXTS, explain=True)
        with torch.no_grad():
            logits[family] = model(**tiny.batch_of(preprocessor, stories(2))).logits[:, :3].clone()
    save_file(logits, "logits.safetensors")
    return results


def store_training() -> None:
    """As if it had been killed after the first of its two checkpoints."""
    assert main(TRAIN.split()) == 0
    os.rename("training/model.safetensors", "trained.safetensors")
    kept = {"training_run.json", "checkpoint-2"}
    for path in sorted(Path("training").rglob("*"), reverse=True):
        if path.parts[1] not in kept or path.name == "training_args.bin":  # It holds local paths.
            path.rmdir() if path.is_dir() else path.unlink()


def store_run(name: str, options: str) -> dict:
    """Stopped after four rows of six, in the middle of a line."""
    command = f"summarize rows.jsonl --device cpu --batch-size 2 {options} --output"
    assert main([*command.split(), f"whole-{name}"]) == 0
    os.remove(f".whole-{name}.journal")
    call, calls = hf_hiergnn.SummarizationPipeline.__call__, iter(range(2))

    def dying(*arguments, **given):
        if next(calls, None) is None:
            raise SystemExit
        return call(*arguments, **given)

    with patch.object(hf_hiergnn.SummarizationPipeline, "__call__", dying), suppress(SystemExit):
        main([*command.split(), name])
    os.truncate(name, os.path.getsize(name) - 9)
    return {"command": f"{command} {name}", "whole": f"whole-{name}"}


def parameters() -> dict[str, list[str]]:
    """Of each public function, and of each method that a public class gets from this package."""
    found = {}
    for module in (hf_hiergnn, evaluation):
        for name in module.__all__:
            value = getattr(module, name)
            members = {"": value}
            if inspect.isclass(value):
                members = {f".{each}": getattr(value, each, None) for each in dir(value)}
            for suffix, member in members.items():
                ours = (getattr(member, "__module__", None) or "").startswith("hf_hiergnn")
                public = not suffix.startswith("._") or suffix in (".__init__", ".__call__")
                if ours and public and inspect.isroutine(member):
                    found[f"{module.__name__}:{name}{suffix}"] = [
                        each.name
                        for each in inspect.signature(member).parameters.values()
                        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
                    ]
    return found


def flags(command: str) -> list[str]:
    """Those of `Seq2SeqTrainingArguments` are transformers' to keep."""
    stock = [each.name for each in fields(Seq2SeqTrainingArguments) if command == "train"]
    seen = []
    with (
        patch.object(argparse.ArgumentParser, "print_help", lambda parser: seen.append(parser)),
        suppress(SystemExit),
    ):
        main([command, "--help-all" if command == "train" else "--help"])
    actions = [each for each in seen[0]._actions if each.dest not in {"help", *stock}]
    return sorted({flag.replace("_", "-") for each in actions for flag in each.option_strings})


def store(folder: Path) -> None:
    folder.mkdir(parents=True)
    os.chdir(folder)
    write_rows(Path("rows.jsonl"), stories(6))
    commands = "summarize explain train evaluate export experiment".split()
    record = {
        "texts": TEXTS,
        "results": store_models(),
        "train": TRAIN,
        "runs": {name: store_run(name, options) for name, options in RUNS.items()},
        "parameters": parameters(),
        "flags": {command: flags(command) for command in commands},
    }
    store_training()
    Path("release.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    store(Path(sys.argv[1]))
