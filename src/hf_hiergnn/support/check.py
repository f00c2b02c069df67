"""Whether a text supports each sentence of a summary."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from hf_hiergnn.cross_encoders import CPU, Checkpoint, cross_encoder
from hf_hiergnn.document.parser import parse
from hf_hiergnn.results import Support
from hf_hiergnn.support.matching import Matcher

ENTAILMENT_MODEL = Checkpoint(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "AutoModelForSequenceClassification",
    370,
    "check sentences against their text",
)
_PREMISE_WORDS = 160
_THRESHOLD = 0.5

Claim = tuple[str, list[int]]  # a sentence, with its sources if they are known


class Signs(NamedTuple):
    """The features from which a sentence's support is estimated."""

    entailed: float  # log odds
    uncontradicted: float  # log odds
    known_words: float
    known_pairs: float
    missing: float


# A logistic regression on validation judgements, in which both verdicts count equally.
_BIAS, _WEIGHTS = -1.68, Signs(0.09, 0.31, 0.65, 0.9, -0.66)


def check_support(text: str, summary: str) -> list[Support]:
    """Check each sentence of a summary against its text, whoever wrote it.

    The first call downloads an entailment model of 370 MB.

    Args:
        text: The source.
        summary: The summary to check.

    Returns:
        A `Support` for each sentence: its `text`, its `support` from 0 to 1, whether it counts as
        `supported`, its `evidence` as `[start, end]` in the source, and in `missing` the names,
        numbers and quotations that the evidence lacks.
    """
    if not isinstance(text, str) or not isinstance(summary, str):
        raise TypeError("check_support takes a text and a summary, both as strings.")
    if not text.strip():
        raise ValueError("The text is empty or blank, so it can support nothing.")
    matcher, written = Matcher(parse(text)), parse(summary)
    return check(matcher, [(written.spoken(index), []) for index in range(len(written.sentences))])


def check(matcher: Matcher, claims: Sequence[Claim], device: torch.device = CPU) -> list[Support]:
    """Check sentences in one batch, each against its sources or, with none, its best matches."""
    claims = [(text, sources or matcher.evidence(text)) for text, sources in claims]
    copies = {at for at, claim in enumerate(claims) if matcher.is_copy(*claim)}
    pairs = {
        at: (matcher.premise(text, evidence, _PREMISE_WORDS), text)
        for at, (text, evidence) in enumerate(claims)
        if evidence and at not in copies
    }
    judged = dict(zip(pairs, _log_odds(list(pairs.values()), device), strict=True))
    checks = []
    for at, (text, evidence) in enumerate(claims):
        shown, missing = (evidence, []) if at in copies else matcher.grounded(text, evidence)
        support = float(at in copies)
        if at in judged:
            signs = Signs(*judged[at], *matcher.overlaps(text, evidence), bool(missing))
            odds = _BIAS + sum(weight * sign for weight, sign in zip(_WEIGHTS, signs, strict=True))
            support = 1 / (1 + math.exp(-odds))
        checks.append(
            Support(
                text=text,
                support=support,
                supported=support >= _THRESHOLD and not missing,
                evidence=[list(matcher.document.span(index)) for index in shown],
                missing=missing,
            )
        )
    return checks


def _log_odds(pairs: list[tuple[str, str]], device: torch.device) -> list[tuple[float, float]]:
    """Return the log odds that each premise entails its sentence, and does not contradict it."""
    if not pairs:
        return []
    encoder = cross_encoder(ENTAILMENT_MODEL, device)
    labels = encoder.model.config.label2id
    chances = torch.stack([each.logits for each in encoder(pairs)]).double().softmax(1)
    odds = chances.logit(eps=1e-9).tolist()
    return [(each[labels["entailment"]], -each[labels["contradiction"]]) for each in odds]
