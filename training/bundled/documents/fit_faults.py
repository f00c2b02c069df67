"""Give a checkpoint its classifier of junk and dangling sentences: fit_faults.py CHECKPOINT FILE...

Each file is a document or, in JSON Lines, a corpus with `article`. It learns from their sentences
that labels.tsv knows, and from invented ones: boilerplate.txt, sound.txt and the main points of the
invented documents.
"""

import json
import sys
from collections.abc import Collection, Iterable, Iterator

import torch
from build import BOILERPLATE, HERE, MARKED, WRITTEN
from labels import labels_in
from torch import Tensor, nn

from hf_hiergnn import read_document
from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.models.attn_gcn.forms import FaultClassifier

# For junk and for dangling. Nobody judged whether junk or a main point dangles, so those are None.
TARGETS = {"sound": (0, 0), "junk": (1, None), "dangling": (0, 1), "point": (0, None)}
WEIGHT_DECAY = 0.03  # on standardized forms


def texts_in(path: str) -> Iterator[str]:
    if not path.endswith(".jsonl"):
        yield read_document(path)
        return
    with open(path, encoding="utf-8") as lines:
        yield from (json.loads(line)["article"] for line in lines)


def examples_in(paths: Iterable[str]) -> dict[str, str]:
    """Return each sentence to learn from, with its key in `TARGETS`."""
    examples = {each: "junk" for line in BOILERPLATE for each in split_sentences(line)}
    examples |= dict.fromkeys((HERE / "sound.txt").read_text("utf-8").splitlines(), "sound")
    for path in WRITTEN:
        for line in path.read_text("utf-8").splitlines():
            examples |= {split_sentences(rest)[0]: "point" for rest in MARKED.split(line)[2::2]}
    for text in (text for path in paths for text in texts_in(path)):
        examples |= {sentence: label for sentence, label in labels_in(text) if label in TARGETS}
    return examples


def fitted(forms: Tensor, labels: Collection[str]) -> FaultClassifier:
    """Fit a logistic regression for each fault."""
    known = torch.tensor([[each is not None for each in TARGETS[label]] for label in labels])
    targets = torch.tensor([[each or 0.0 for each in TARGETS[label]] for label in labels])
    mean, spread = forms.mean(0), forms.std(0) + 0.01
    standardized, linear = (forms - mean) / spread, nn.Linear(forms.shape[1], targets.shape[1])
    optimizer = torch.optim.LBFGS(linear.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        losses = nn.functional.binary_cross_entropy_with_logits(
            linear(standardized), targets, weight=known / known.sum(0), reduction="sum"
        )
        (loss := losses + WEIGHT_DECAY * linear.weight.square().sum()).backward()
        return loss

    optimizer.step(step)
    classifier = FaultClassifier(forms.shape[1])
    classifier.weight = linear.weight.detach() / spread
    classifier.bias = linear.bias.detach() - classifier.weight @ mean
    return classifier


def fit_faults(checkpoint: str, *paths: str) -> None:
    loaded, examples = load(checkpoint), examples_in(paths)
    model, row = loaded.model, loaded.preprocessor().encode_sentences(list(examples))
    with torch.no_grad():
        vectors, _ = model.encode(*(torch.tensor([row[n]]) for n in ("input_ids", "sentence_ids")))
    forms = vectors[0, :, -model.config.form_width :]
    model.head.faults, model.config.fault_classifier = fitted(forms, examples.values()), True
    model.save_pretrained(checkpoint)


if __name__ == "__main__":
    fit_faults(*sys.argv[1:])
