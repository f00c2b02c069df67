"""Time and memory by the number of short, made-up rows, with a tiny model.

python benchmarks/rows.py --rows 10000 100000
"""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import cpu_name, own_process, peak_gigabytes, print_row, timed
from transformers import BartConfig, BartForConditionalGeneration, BartTokenizer

from hf_hiergnn.cli.main import main as hiergnn

TEXT = "Boat {} came home. The quay was quiet."


def save_tiny_model(folder: Path) -> None:
    special = {token: at for at, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])}
    tokenizer = BartTokenizer(special, []).train_new_from_iterator([TEXT], 300, show_progress=False)
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    shape = {f"{side}_{name}": sizes[name] for side in ("encoder", "decoder") for name in sizes}
    model = BartForConditionalGeneration(BartConfig(vocab_size=len(tokenizer), d_model=8, **shape))
    for part in (model, tokenizer):
        part.save_pretrained(folder)


def measure(command: list[str]) -> tuple[float, float]:
    seconds, status = timed(hiergnn, command)
    if status:
        raise RuntimeError(f"hiergnn {command[0]} failed.")
    return seconds, peak_gigabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000, 100_000])
    print(cpu_name())
    print_row("job", "rows", "seconds", "peak GB")
    for count in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            save_tiny_model(folder / "model")
            with (folder / "rows.jsonl").open("w") as file:
                for number in range(count):
                    print(json.dumps({"text": TEXT.format(number), "summary": "Home."}), file=file)
            jobs = {
                "prepare, and train one step": "train --train-file @/rows.jsonl --max-steps 1 "
                "--cache-dir @/cache --output-dir @/run --disable-tqdm true",
                "summarize": "summarize @/rows.jsonl --output @/out.jsonl --max-length 3 "
                "--batch-size 64",
            }
            for job, options in jobs.items():
                command = [each.replace("@", name) for each in f"{options} --model @/model".split()]
                with own_process() as process:
                    print_row(job, count, *process.submit(measure, command).result())


if __name__ == "__main__":
    main()
