"""Summarize a text with ONNX Runtime alone, by greedy search.

    hiergnn export hiergnn-bart-cnn --onnx --output-dir exported
    python examples/onnx_runtime.py exported examples/article.txt

It needs onnxruntime, numpy and tokenizers, and neither torch nor this package.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from tokenizers import Tokenizer


class Summarizer:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.settings = json.loads((folder / "generation_config.json").read_text())
        self.limit = json.loads((folder / "config.json").read_text())["max_position_embeddings"]
        self.encoder = InferenceSession(folder / "onnx/encoder.onnx")
        self.decoder = InferenceSession(folder / "onnx/decoder.onnx")

    def __call__(self, text: str) -> str:
        ids = np.array([self.tokenizer.encode(text).ids])
        if ids.shape[1] > self.limit:
            raise ValueError(f"The text has {ids.shape[1]} tokens, and at most {self.limit} fit.")
        feed = run(self.encoder, {"input_ids": ids, "attention_mask": np.ones_like(ids)})
        for each in self.decoder.get_inputs():
            if each.name.startswith("past."):
                feed[each.name] = np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)

        written, end = [self.settings["decoder_start_token_id"]], self.settings["eos_token_id"]
        while len(written) < self.settings.get("max_length", 142) - 1:
            output = run(self.decoder, feed | {"decoder_input_ids": np.array([written[-1:]])})
            scores = output.pop("logits")[0, -1]
            feed |= {name.replace("present.", "past."): each for name, each in output.items()}
            scores[list(self.forbidden(written))] = -np.inf
            forced = self.settings.get("forced_bos_token_id") if len(written) == 1 else None
            written.append(int(scores.argmax()) if forced is None else forced)
            if written[-1] == end:
                break
        return self.tokenizer.decode(written).strip()

    def forbidden(self, written: list[int]) -> Iterator[int]:
        """Yield the tokens that would end the summary too soon, or repeat an n-gram."""
        if len(written) < self.settings.get("min_length", 0):
            yield self.settings["eos_token_id"]
        if size := self.settings.get("no_repeat_ngram_size"):
            for start in range(len(written) - size + 1):
                if written[start : start + size - 1] == written[len(written) - size + 1 :]:
                    yield written[start + size - 1]


def run(session: InferenceSession, feed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


if __name__ == "__main__":
    folder, file = map(Path, sys.argv[1:])
    print(Summarizer(folder)(file.read_text(encoding="utf-8").strip()))
