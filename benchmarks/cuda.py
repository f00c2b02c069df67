"""Decoding on a CUDA card against stock transformers, in alternation. It downloads nothing.

python benchmarks/cuda.py --batches 1 8 32

The weights are random, in the shapes of bart-large-cnn and of the bundled graph, so every summary
is held to one length.
"""

import argparse
import copy
import warnings
from collections.abc import Callable
from statistics import median

import torch
from measuring import print_row, timed
from transformers import BartConfig, BartForConditionalGeneration, GenerationConfig

from hf_hiergnn import HierGNNBartConfig, HierGNNBartForConditionalGeneration
from hf_hiergnn.fast.engine import FastEngine
from hf_hiergnn.fast.runner import Runner

SOURCE_TOKENS, SUMMARY_TOKENS = 800, 80
BUNDLED_GRAPH = {
    "graph_layers": 2,
    "graph_dim": 256,
    "graph_steering": True,
    "graph_readout": "mlp",
}
SEARCH = {
    "num_beams": 4,
    "no_repeat_ngram_size": 3,
    "min_length": SUMMARY_TOKENS,
    "max_length": SUMMARY_TOKENS,
}

Generate = Callable[[torch.Tensor], torch.Tensor]


def stock(precision: str) -> Generate:
    model = BartForConditionalGeneration(BartConfig()).to(getattr(torch, precision)).eval()
    model.cuda()
    return lambda ids: model.generate(ids.cuda(), **SEARCH)


def ours(precision: str) -> Generate:
    model = HierGNNBartForConditionalGeneration(HierGNNBartConfig(**BUNDLED_GRAPH)).eval()
    for name, weight in model.named_parameters():
        if not model.is_backbone_weight(name):  # A fresh graph's zeros would be skipped.
            torch.nn.init.normal_(weight, std=0.02)
    runner = Runner(FastEngine(model.cuda()), precision)
    config: GenerationConfig = copy.deepcopy(model.generation_config)
    config.update(**SEARCH)
    return lambda ids: runner.generate(ids.tolist(), config, {})


@torch.inference_mode()
def measure(generate: Generate, ids: torch.Tensor) -> tuple[float, float]:
    """Seconds, and the gigabytes needed beyond the weights."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    seconds, _ = timed(lambda: generate(ids).tolist())  # The list waits for the card.
    return seconds, (torch.cuda.max_memory_allocated() - before) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8, 32])
    parser.add_argument("--repeats", type=int, default=3, help="after one that warms up")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="hf_hiergnn")  # No tokenizer marks the sentences.
    with torch.device("cuda"):
        systems = {
            f"{build.__name__} {precision}": build(precision)
            for precision in ("float32", "bfloat16")
            for build in (stock, ours)
        }
    print(torch.cuda.get_device_name())
    print_row("system", "batch", "ms a document", "GB beyond the weights")
    for batch in options.batches:
        rounds = []
        for _ in range(1 + options.repeats):
            ids = torch.randint(4, 50_000, (batch, SOURCE_TOKENS))
            rounds.append([measure(generate, ids) for generate in systems.values()])
        for at, name in enumerate(systems):
            seconds = median(each[at][0] for each in rounds[1:])
            print_row(name, batch, 1000 * seconds / batch, rounds[-1][at][1])


if __name__ == "__main__":
    main()
