"""How sure a difference between two systems on the same rows is."""

import numpy as np
from numpy.typing import NDArray

from hf_hiergnn.results import Interval

_RESAMPLES = 10_000


def paired_interval(ours: NDArray, theirs: NDArray, seed: int = 0) -> Interval:
    """Return the mean difference, and its 95% percentile interval from resampling the rows."""
    differences = ours - theirs
    generator = np.random.default_rng(seed)
    resampled = [generator.choice(differences, len(differences)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {"mean": float(differences.mean()), "low": float(low), "high": float(high)}
