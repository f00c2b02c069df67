"""Store what this checkout writes, for the release tests: store_release.py tests/release/COMMIT

Run it once at each release. Never write a stored release again.
"""

import json
import os
import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path("tests").resolve()))

import torch
from safetensors.torch import save_file
from support import tiny
from support.manual import BLOCK, PAGES, ROOT
from support.stories import report, stories, write_rows

import hf_hiergnn
from hf_hiergnn.cli.main import main

EXAMPLE_PDF = ROOT / "examples/report.pdf"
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


def store_models() -> None:
    """Store a model of each family, with a batch of inputs and its logits for them."""
    inputs, logits = {}, {}
    for family, build in (tiny.FAMILIES | {"documents": tiny.documents_gcn}).items():
        model, preprocessor = build()
        tiny.save(Path(family), model, preprocessor)
        batch = tiny.batch_of(preprocessor, stories(2))
        inputs |= {f"{family}/{name}": tensor.contiguous() for name, tensor in batch.items()}
        with torch.no_grad():
            logits[family] = model(**batch).logits[:, :3].clone()
    save_file(inputs, "inputs.safetensors")
    save_file(logits, "logits.safetensors")


def store_training() -> None:
    """Store a training run as if it had been killed after the first of its two checkpoints."""
    assert main(TRAIN.split()) == 0
    os.rename("training/model.safetensors", "trained.safetensors")
    kept = {"training_run.json", "checkpoint-2"}
    for path in sorted(Path("training").rglob("*"), reverse=True):
        if path.parts[1] not in kept or path.name == "training_args.bin":  # It holds local paths.
            path.rmdir() if path.is_dir() else path.unlink()


def store_adapter() -> None:
    """Train a LoRA adapter."""
    assert main(ADAPT.split()) == 0
    # These hold local paths. The adapter names its base by a relative one instead.
    for name in ("training_args.bin", "README.md"):
        Path("adapter", name).unlink(missing_ok=True)
    config = Path("adapter/adapter_config.json")
    values = json.loads(config.read_text(encoding="utf-8")) | {"base_model_name_or_path": "bart"}
    config.write_text(json.dumps(values, indent=2), encoding="utf-8")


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


def store_examples() -> None:
    """Store the code in the manual, and the files that it names."""
    blocks = {page.name: BLOCK.findall(page.read_text(encoding="utf-8")) for page in PAGES}
    text = json.dumps({name: code for name, code in blocks.items() if code}, indent=1)
    Path("manual.json").write_text(text + "\n", encoding="utf-8")
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("__pycache__"))


def store(folder: Path) -> None:
    folder.mkdir(parents=True)
    os.chdir(folder)
    store_inputs()
    store_examples()
    store_models()
    store_adapter()
    record = {
        "handouts": {name: store_handout(name, each) for name, each in HANDOUTS.items()},
        "train": TRAIN,
        "runs": {name: store_run(name, options) for name, options in RUNS.items()},
    }
    store_training()
    Path("release.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    store(Path(sys.argv[1]))
