"""Store what this checkout writes, for the release tests: store_release.py tests/release/COMMIT

Run it once at each release. Never write a stored release again.
"""

import argparse
import inspect
import json
import os
import shutil
import sys
import textwrap
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path("tests").resolve()))

import torch
from safetensors.torch import save_file
from support import tiny
from support.stories import report, stories, story, write_rows
from transformers import Seq2SeqTrainingArguments, pipeline

import hf_hiergnn
from hf_hiergnn import evaluation, serving
from hf_hiergnn.cli.main import main

TEXTS = [story(1, 5)["article"], story(2, 40)["article"]]
EXAMPLE_PDF = Path("examples/report.pdf").resolve()
TRAIN = (
    "train --model bart --train-file rows.jsonl --output-dir training --max-steps 4 --save-steps 2 "
    "--root-loss-weight 0.5 --optim sgd --learning-rate 0.1 --use-cpu"
)
ADAPT = (
    "train --model bart --lora --train-file rows.jsonl --output-dir adapter --max-steps 2 "
    "--learning-rate 0.1 --save-strategy no --use-cpu"
)
RUNS = {
    "bart.jsonl": "rows.jsonl --model bart --num-beams 2",
    "attn-gcn.csv": "rows.jsonl --model attn-gcn --num-sentences 1 --keep-columns summary",
    "attngcn-news.jsonl": "rows.jsonl --model attngcn-news",
    "files.jsonl": "files --model documents --words 30",
    "wrapped.jsonl": "wrapped-rows.jsonl --model documents --num-sentences 1",
}
HANDOUTS = {
    "brief.md": "summarize files/a.txt --model documents --words 120",
    "page.html": "explain files/b.md --model documents",
}


def store_inputs() -> None:
    """Write the tables and the folder of documents that the stored commands read."""
    write_rows(Path("rows.jsonl"), stories(6))
    wrapped = [row | {"article": textwrap.fill(row["article"], 60) + "\n"} for row in stories(6)]
    write_rows(Path("wrapped-rows.jsonl"), wrapped)
    Path("files").mkdir()
    shutil.copyfile(EXAMPLE_PDF, "files/c.pdf")
    texts = {
        "a.txt": report(),
        "b.md": report(2, 3).replace("\f", ""),
        "d.txt": f"The map\n{wrapped[4]['article']}\n```\nif lost:\n    search()\n```\n",
        "e.txt": stories(6)[3]["article"],
        "f.txt": stories(6)[5]["article"],
    }
    for name, text in texts.items():
        Path("files", name).write_text(text, encoding="utf-8")


def store_models() -> dict:
    results, logits = {}, {}
    for family, build in (tiny.FAMILIES | {"documents": tiny.documents_gcn}).items():
        model, preprocessor = build()
        tiny.save(Path(family), model, preprocessor)
        results[family] = pipeline("summarization", family, device="cpu")(TEXTS, explain=True)
        with torch.no_grad():
            logits[family] = model(**tiny.batch_of(preprocessor, stories(2))).logits[:, :3].clone()
    save_file(logits, "logits.safetensors")
    return results


def store_training() -> None:
    """Store a training run as if it had been killed after the first of its two checkpoints."""
    assert main(TRAIN.split()) == 0
    os.rename("training/model.safetensors", "trained.safetensors")
    kept = {"training_run.json", "checkpoint-2"}
    for path in sorted(Path("training").rglob("*"), reverse=True):
        if path.parts[1] not in kept or path.name == "training_args.bin":  # It holds local paths.
            path.rmdir() if path.is_dir() else path.unlink()


def store_adapter() -> list[dict]:
    """Train a LoRA adapter, and return the results that it gives."""
    assert main(ADAPT.split()) == 0
    # These hold local paths. The adapter names its base by a relative one instead.
    for name in ("training_args.bin", "README.md"):
        Path("adapter", name).unlink(missing_ok=True)
    config = Path("adapter/adapter_config.json")
    values = json.loads(config.read_text(encoding="utf-8")) | {"base_model_name_or_path": "bart"}
    config.write_text(json.dumps(values, indent=2), encoding="utf-8")
    return pipeline("summarization", "adapter", device="cpu")(TEXTS, explain=True)


def store_handout(name: str, command: str) -> str:
    """Write a brief or a page, and return its whole command."""
    command = f"{command} --device cpu --output {name}"
    assert main(command.split()) == 0
    return command


def store_run(name: str, options: str) -> dict:
    """Store a run of rows that was stopped after four rows of six, in the middle of a line."""
    command = f"summarize {options} --device cpu --batch-size 2 --output"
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
    """List the parameters of each public function, and of each public method that we define."""
    found = {}
    for module in (hf_hiergnn, evaluation, serving):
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
    """List a command's flags, less those of `Seq2SeqTrainingArguments`, which are not ours."""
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
    store_inputs()
    commands = "summarize read explain train evaluate export serve experiment".split()
    record = {
        "texts": TEXTS,
        "results": store_models(),
        "structured": {
            "text": report(),
            "result": pipeline("summarization", "documents")(report(), words=120, explain=True),
        },
        "adapter": store_adapter(),
        "handouts": {name: store_handout(name, each) for name, each in HANDOUTS.items()},
        "train": TRAIN,
        "runs": {name: store_run(name, options) for name, options in RUNS.items()},
        "parameters": parameters(),
        "flags": {command: flags(command) for command in commands},
    }
    store_training()
    Path("release.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    store(Path(sys.argv[1]))
