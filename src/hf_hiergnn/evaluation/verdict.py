"""Whether a graph helps, from the scores of trainings with it and without."""

import numpy as np

from hf_hiergnn.evaluation.bootstrap import paired_interval
from hf_hiergnn.evaluation.rouge import RowScores


def graph_verdict(with_graph: list[RowScores], without: list[RowScores]) -> str:
    """Say that the graph helps, that it hurts, or that these rows cannot tell.

    The interval resamples only rows, so a verdict also needs every seed to agree with it.
    """
    ours, theirs = (np.stack([run["rouge1"] for run in runs]) for runs in (with_graph, without))
    gain, by_seed = paired_interval(ours.mean(0), theirs.mean(0)), (ours - theirs).mean(1)
    if gain["low"] > 0 and (by_seed > 0).all():
        verdict = "The graph helps."
    elif gain["high"] < 0 and (by_seed < 0).all():
        verdict = "The graph hurts."
    else:
        verdict = "These rows cannot tell whether the graph helps."
    figures = "{mean:+.2f} ROUGE-1, with a 95% interval of [{low:+.2f}, {high:+.2f}]".format(**gain)
    ahead = f"it was ahead with {(by_seed > 0).sum()} of {len(by_seed)} seeds"
    return f"{verdict} On {ours.shape[1]} rows its gain is {figures}, and {ahead}."
