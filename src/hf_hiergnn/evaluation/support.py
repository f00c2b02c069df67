"""How much of a system's summaries their texts support."""

from collections.abc import Sequence
from statistics import fmean

from hf_hiergnn.support.check import check_support


def support_statistics(texts: Sequence[str], summaries: Sequence[str]) -> dict[str, float]:
    """Check summaries against their texts, and return percentages of their sentences."""
    checks = [each for pair in zip(texts, summaries, strict=True) for each in check_support(*pair)]
    return {
        "supported": 100 * fmean([each["supported"] for each in checks] or [0]),
        "with_missing_names_or_numbers": 100
        * fmean([bool(each["missing"]) for each in checks] or [0]),
    }
