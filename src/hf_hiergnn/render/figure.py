"""A picture of one document's latent tree, and of where its summary came from."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from hf_hiergnn.errors import import_extra
from hf_hiergnn.results import ScoredSentence, SourcedSentence, SummaryResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SENTENCES = 1000
_WIDTH, _ROW, _HEAD, _LINE = 14.0, 0.19, 0.75, 0.17  # inches
_CHARACTERS, _SUMMARY_CHARACTERS, _FONT = 78, 190, 8
_BLUE, _ORANGE = "#1f5fa8", "#c8551b"


def plot_graph(result: SummaryResult | list[SummaryResult]) -> "Figure":
    """Draw a document's tree beside its sentences, its edge marginals, and its summary's sources.

    Each sentence has a row, so the figure grows with the text. An edge that is no likelier than
    an even choice is not drawn.

    Args:
        result: Of the pipeline with `explain=True`, from a model with a tree.

    Returns:
        A matplotlib figure, for `savefig` or a notebook.
    """
    if isinstance(result, list):
        if len(result) != 1:
            raise ValueError(f"plot_graph draws one result, not {len(result)}.")
        [result] = result
    sentences, sources = result.get("sentences"), result.get("sources", [])
    if not sentences:
        raise ValueError("plot_graph needs a result of explain=True.")
    if "likely_parents" not in sentences[0]:
        raise ValueError("This result has no tree. It takes a HierGNN model, such as the default.")
    if len(sentences) > MOST_SENTENCES:
        raise ValueError(f"plot_graph draws up to {MOST_SENTENCES:,} sentences. Give it a part.")

    summary = [
        line
        for number, source in enumerate(sources, 1)
        for line in textwrap.wrap(f"S{number}. {source['text']}", _SUMMARY_CHARACTERS)
    ]
    foot = _LINE * (len(summary) + 1.5)
    height = _HEAD + _ROW * len(sentences) + foot
    figure = import_extra("matplotlib.figure", "plots").Figure((_WIDTH, height))
    margins = {"left": 0.01, "right": 0.99, "top": 1 - _HEAD / height, "bottom": foot / height}
    ratios = [2.2, 5.4, 4.0, min(max(0.3 * len(sources), 1.2), 3.0)]
    axes = figure.subplots(1, 4, sharey=True, width_ratios=ratios, gridspec_kw=margins)
    figure.subplots_adjust(wspace=0.03)
    _draw_tree(axes[0], sentences)
    _draw_sentences(axes[1], sentences)
    _draw_marginals(axes[2], sentences)
    _draw_sources(axes[3], sources, len(sentences))
    axes[0].set(ylim=(len(sentences) + 0.5, 0.5), yticks=[])
    below = (foot - _LINE) / height
    figure.text(0.01, below, "\n".join(summary), size=_FONT, va="top", parse_math=False)
    return figure


def _draw_tree(axes: Any, sentences: list[ScoredSentence]) -> None:
    """Draw an arc from each parent to its child, as strong as it is likely."""
    angles, reach = np.linspace(0, np.pi, 40), 1.0
    for child, sentence in enumerate(sentences, 1):
        parent = sentence["parent"]
        if parent is None:
            if sentence["parent_probability"] > 1.01 / len(sentences):
                axes.plot(0, child, "o", color=_ORANGE, clip_on=False, zorder=3, gid="root")
        elif parent in (likely["sentence"] for likely in sentence["likely_parents"]):
            span, chance = child - parent - 1, sentence["parent_probability"]
            style = {"color": _BLUE, "alpha": 0.3 + 0.7 * chance}
            rows = parent + 1 + span * (1 - np.cos(angles)) / 2
            axes.plot(-np.sin(angles) * abs(span) ** 0.5, rows, lw=0.5 + 2 * chance, **style)
            axes.plot(0, child, ">", markersize=3.5, clip_on=False, gid="edge", **style)
            reach = max(reach, abs(span) ** 0.5)
    axes.set_xlim(-1.05 * reach, 0)
    axes.set_title("Tree: parent to child", size=_FONT + 1)
    axes.set_axis_off()


def _draw_sentences(axes: Any, sentences: list[ScoredSentence]) -> None:
    scores = np.array([sentence["score"] for sentence in sentences]).clip(min=0)
    rows = range(1, len(sentences) + 1)
    axes.barh(rows, scores / max(scores.max(), 1e-9), color=_ORANGE, alpha=0.2)
    for row, sentence in zip(rows, sentences, strict=True):
        text = " ".join(sentence["text"].split())
        text = text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"
        style = {"size": _FONT, "va": "center", "parse_math": False, "clip_on": True}
        weight = "bold" if sentence["role"] == "heading" else "normal"
        axes.text(0.01, row, f"{row}. {text}", weight=weight, **style)
    axes.set_xlim(0, 1)
    axes.set_title("Sentences, shaded by their score", size=_FONT + 1)
    axes.set_axis_off()


def _draw_marginals(axes: Any, sentences: list[ScoredSentence]) -> None:
    marginals = np.zeros((len(sentences), len(sentences)))
    for child, sentence in enumerate(sentences):
        for likely in sentence["likely_parents"]:
            marginals[child, likely["sentence"]] = likely["probability"]
    _draw_matrix(axes, marginals, "Blues", "Edge marginals: the row's parent")
    axes.xaxis.get_major_locator().set_params(integer=True)


def _draw_sources(axes: Any, sources: list[SourcedSentence], count: int) -> None:
    attention = np.zeros((count, max(len(sources), 1)))
    for column, source in enumerate(sources):
        # A quotation has sources, and no attention.
        attention[source["sentences"], column] = source.get("attention", 1.0)
    _draw_matrix(axes, attention, "Oranges", "Attended by")
    columns = range(1, len(sources) + 1, 1 + len(sources) // 10)
    axes.set_xticks(columns, [f"S{column}" for column in columns])


def _draw_matrix(axes: Any, values: np.ndarray, colors: str, title: str) -> None:
    extent = (0.5, values.shape[1] + 0.5, len(values) + 0.5, 0.5)
    shown = np.ma.masked_equal(values, 0)
    style = {"aspect": "auto", "interpolation": "nearest", "vmin": -0.2, "vmax": 1}
    axes.imshow(shown, colors, extent=extent, **style)
    axes.hlines(np.arange(0.5, len(values)), *extent[:2], color="0.92", lw=0.5)
    axes.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, labelsize=_FONT)
    axes.set_title(title, size=_FONT + 1)
