"""What `hiergnn experiment` compares when it has no recipe: a model with and without a graph."""

import argparse
import hashlib
import json
import os
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, is_bundled
from hf_hiergnn.cli.arguments import Parser, dashed
from hf_hiergnn.readers.rows import Row
from hf_hiergnn.training.options import TrainOptions

WITHOUT_GRAPH, WITH_GRAPH = "no-graph", "graph"
_HELD_SHARE, _MOST_HELD, _FEWEST_ROWS = 0.2, 1000, 10
_OF_THE_GRAPH = ("--graph", "--root-", "--edge-loss", "--alignment-loss")


def graph_and_control(model: str, options: list[str]) -> dict[str, list[str]]:
    """Return the options of `hiergnn train` for each side. They differ only in the graph's."""
    names = {dashed(option).partition("=")[0] for option in options}
    if "--freeze-backbone" in names:
        raise ValueError("With --freeze-backbone, the model with no graph has nothing to train.")
    shared, is_shared = [], True
    for word in options:
        if word.startswith("--"):
            is_shared = not dashed(word).startswith(_OF_THE_GRAPH)
        if is_shared:
            shared.append(word)
    if is_bundled(model):
        backbone, revision, _ = BUNDLES[model]
        plain, graph = ["--model", backbone, "--model-revision", revision], ["--model", model]
    else:
        plain = graph = ["--model", model]
        config = _config_of(model, options)
        if config.get("graph_steering"):  # It needs the tree that the control drops.
            plain = [*plain, "--graph-steering", "false"]
        if "--graph-layers" not in names and not config.get("graph_layers"):
            graph = [*graph, "--graph-layers", "2"]
    return {
        WITHOUT_GRAPH: [*plain, *shared, "--graph-layers", "0"],
        WITH_GRAPH: [*graph, *options],
    }


def _config_of(model: str, options: list[str]) -> dict[str, Any]:
    from transformers import PreTrainedConfig

    given = known_options(options)
    hub = {"revision": given.model_revision, "token": given.token}
    return PreTrainedConfig.get_config_dict(model, **hub)[0]


def known_options(options: list[str]) -> argparse.Namespace:
    """Read the options of `TrainOptions` that have a value, as text."""
    parser = Parser(add_help=False)
    for field in fields(TrainOptions):
        parser.add_argument(dashed(f"--{field.name}"), nargs="?")
    return parser.parse_known_args(options)[0]


def hold_out(rows: list[Row], folder: Path) -> tuple[Path, Path]:
    """Write a fifth of the texts to a test file, and the others to a training file.

    A text's hash decides, so that the order of the rows does not, and a repeat stays on one side.
    """
    keys = [hashlib.sha256(" ".join(row.text.lower().split()).encode()).hexdigest() for row in rows]
    distinct = sorted(set(keys))
    if len(distinct) < _FEWEST_ROWS:
        raise ValueError(
            f"{len(distinct)} different texts are too few to hold some out. It takes "
            f"{_FEWEST_ROWS} to run, and hundreds to tell anything."
        )
    held = set(islice(distinct, min(round(_HELD_SHARE * len(distinct)), _MOST_HELD)))
    files = folder / "train.jsonl", folder / "test.jsonl"
    contents = [
        "".join(
            json.dumps({"text": row.text, "summary": row.summary}) + "\n"
            for key, row in zip(keys, rows, strict=True)
            if (key in held) == is_test
        )
        for is_test in (False, True)
    ]
    for file, content in zip(files, contents, strict=True):
        if file.exists() and file.read_text(encoding="utf-8") != content:
            raise ValueError(f"{file} holds other rows. Name another --output-dir.")
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in zip(files, contents, strict=True):
        if not file.exists():
            (unfinished := file.with_suffix(f".{os.getpid()}")).write_text(content, "utf-8")
            unfinished.replace(file)
    return files
