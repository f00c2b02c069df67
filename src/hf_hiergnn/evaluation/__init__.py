"""Scoring and analysing summaries. The names below are public."""

from hf_hiergnn.evaluation.copying import copy_statistics, fusion_statistics
from hf_hiergnn.evaluation.graph_statistics import graph_statistics, plot_graph_statistics
from hf_hiergnn.evaluation.rouge import Rouge, rouge_metrics
from hf_hiergnn.support.check import check_support

__all__ = [
    "Rouge",
    "check_support",
    "copy_statistics",
    "fusion_statistics",
    "graph_statistics",
    "plot_graph_statistics",
    "rouge_metrics",
]
