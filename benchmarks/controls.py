"""Saves a model with its tree or its graph attention made uniform, for `hiergnn evaluate`.

python benchmarks/controls.py tree runs/uniform-tree
"""

import argparse

import torch
from transformers import PreTrainedModel

from hf_hiergnn.checkpoints.base.pretrained import load_tokenizer
from hf_hiergnn.checkpoints.loading import load


@torch.no_grad()
def make_uniform(model: PreTrainedModel, part: str) -> None:
    """Zero the weights that make one score differ from another."""
    if part == "tree":
        for scorer in model.get_encoder().graph.scorers:
            layout = scorer.layout.parameters() if scorer.layout else ()
            for weight in (scorer.bilinear, scorer.root_weight, *layout):
                weight.zero_()
    else:
        model.config.graph_root_prior = False
        for layer in model.get_decoder().layers:
            layer.graph.attention.k_proj.weight.zero_()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tree", "attention"])
    parser.add_argument("folder")
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    arguments = parser.parse_args()
    loaded = load(arguments.model)
    make_uniform(loaded.model, arguments.part)
    loaded.model.save_pretrained(arguments.folder)
    load_tokenizer(arguments.model).save_pretrained(arguments.folder)


if __name__ == "__main__":
    main()
