"""Whether a text supports each sentence of a summary."""

import math
import threading
from functools import cache
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel

from hf_hiergnn.document.parser import parse
from hf_hiergnn.fast.precision import plain_path
from hf_hiergnn.models.vocabulary import Vocabulary
from hf_hiergnn.results import Support
from hf_hiergnn.support.matching import Matcher

ENTAILMENT_MODEL = (
    "cross-encoder/nli-deberta-v3-small",
    "fa2804872c3b4bd748f38c0185cc85775361e735",
)
# A logistic regression on people's judgements, in which each source and each verdict count equally.
_BIAS, _ENTAILMENT, _KNOWN_WORDS, _KNOWN_PAIRS, _MISSING = -2.41, 0.152, 1.32, 1.53, -1.08
_THRESHOLD = 0.5
_MOST_TOKENS = 512
CPU = torch.device("cpu")
_LOADING = threading.Lock()


class Signs(NamedTuple):
    """The features from which a sentence's support is estimated."""

    entailment: float  # log odds
    known_words: float
    known_pairs: float
    missing: bool

    def support(self) -> float:
        weights = (_ENTAILMENT, _KNOWN_WORDS, _KNOWN_PAIRS, _MISSING)
        return 1 / (1 + math.exp(-_BIAS - sum(map(float.__mul__, weights, map(float, self)))))


def check_support(text: str, summary: str) -> list[Support]:
    """Check each sentence of a summary against its text, whoever wrote it.

    The first call downloads an entailment model of 570 MB.

    Args:
        text: The source.
        summary: The summary to check.

    Returns:
        A `Support` for each sentence: its `text`, its `support` from 0 to 1, whether it counts as
        `supported`, its `evidence` as `[start, end]` in the source, and in `missing` the names,
        numbers and quotations that the source lacks.
    """
    if not isinstance(text, str) or not isinstance(summary, str):
        raise TypeError("check_support takes a text and a summary, both as strings.")
    if not text.strip():
        raise ValueError("The text is empty or blank, so it can support nothing.")
    matcher, written = Matcher(parse(text)), parse(summary)
    return [check(matcher, written.spoken(index)) for index in range(len(written.sentences))]


def check(
    matcher: Matcher, sentence: str, evidence: list[int] | None = None, device: torch.device = CPU
) -> Support:
    """Check one sentence against its `evidence` or, with none, against its best matches."""
    evidence, missing = evidence or matcher.evidence(sentence), matcher.missing(sentence)
    if matcher.is_copy(sentence, evidence):
        support = 1.0
    else:
        support = signs_of(matcher, sentence, evidence, device).support() if evidence else 0.0
    return {
        "text": sentence,
        "support": support,
        "supported": support >= _THRESHOLD and not missing,
        "evidence": [list(matcher.document.span(index)) for index in evidence],
        "missing": missing,
    }


def signs_of(
    matcher: Matcher, sentence: str, evidence: list[int], device: torch.device = CPU
) -> Signs:
    """Compute the features of a sentence's support by its evidence."""
    premise = " ".join(map(matcher.document.quote, sorted(evidence)))
    overlaps = matcher.overlaps(sentence, evidence)
    return Signs(_entailment(premise, sentence, device), *overlaps, bool(matcher.missing(sentence)))


@cache
def _load(name: str, revision: str, device: torch.device) -> tuple[PreTrainedModel, Vocabulary]:
    model = AutoModelForSequenceClassification.from_pretrained(
        name, revision=revision, dtype="float32"
    )
    vocabulary = Vocabulary(AutoTokenizer.from_pretrained(name, revision=revision))
    vocabulary.backend.enable_truncation(_MOST_TOKENS)
    return model.to(device), vocabulary


def entailment_model(device: torch.device = CPU) -> tuple[PreTrainedModel, Vocabulary]:
    """Return the entailment model and its vocabulary, loaded once for each device."""
    with _LOADING:
        return _load(*ENTAILMENT_MODEL, device)


@torch.no_grad()
def _entailment(premise: str, sentence: str, device: torch.device) -> float:
    model, vocabulary = entailment_model(device)
    with plain_path("float32", model.device):
        ids = torch.tensor([vocabulary.backend.encode(premise, sentence).ids], device=device)
        logits = model(ids).logits[0].cpu()
    chance = logits.double().softmax(0)[model.config.label2id["entailment"]]
    return chance.logit(eps=1e-6).item()
