"""A training step of the paper's model against stock BART-large, in alternation.

python benchmarks/training_step.py --device cpu
"""

import argparse
from statistics import median
from typing import Any

import torch
from measuring import cpu_name, own_process, peak_gigabytes, print_row, timed
from transformers import BartConfig, BartForConditionalGeneration

from hf_hiergnn import HierGNNBartConfig, HierGNNBartForConditionalGeneration

SOURCE_TOKENS, SENTENCE_TOKENS, SUMMARY_TOKENS = 768, 24, 64
_state: dict[str, Any] = {}


def build(with_graph: bool, device: str) -> None:
    inputs = {
        "input_ids": torch.randint(4, 50_000, (1, SOURCE_TOKENS), device=device),
        "labels": torch.randint(4, 50_000, (1, SUMMARY_TOKENS), device=device),
    }
    if with_graph:
        model = HierGNNBartForConditionalGeneration(HierGNNBartConfig())
        inputs["sentence_ids"] = torch.arange(SOURCE_TOKENS, device=device)[None] // SENTENCE_TOKENS
    else:
        model = BartForConditionalGeneration(BartConfig())
    optimizer = torch.optim.AdamW(model.to(device).parameters(), 3e-5, fused=True)
    _state.update(model=model.train(), inputs=inputs, optimizer=optimizer)


def step() -> tuple[float, float]:
    def update() -> float:
        loss = _state["model"](**_state["inputs"]).loss
        loss.backward()
        _state["optimizer"].step()
        _state["optimizer"].zero_grad()
        return loss.item()  # Waits for a GPU.

    seconds, _ = timed(update)
    on_gpu = _state["model"].device.type == "cuda"
    return seconds, torch.cuda.max_memory_allocated() / 1e9 if on_gpu else peak_gigabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=3, help="after one that warms up")
    options = parser.parse_args()
    with own_process() as stock, own_process() as ours:
        for built in [
            stock.submit(build, False, options.device),
            ours.submit(build, True, options.device),
        ]:
            built.result()
        steps = [
            [process.submit(step).result() for process in (stock, ours)]
            for _ in range(1 + options.steps)
        ]
    print(cpu_name() if options.device == "cpu" else torch.cuda.get_device_name(options.device))
    print_row("model", "s a step", "peak GB")
    for at, name in enumerate(("stock BART-large", "HierGNN-BART")):
        print_row(name, median(each[at][0] for each in steps[1:]), steps[-1][at][1])


if __name__ == "__main__":
    main()
