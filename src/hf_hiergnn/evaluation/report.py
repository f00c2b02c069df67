"""The scores of one system beside others, on the same rows."""

from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np

from hf_hiergnn.evaluation.bootstrap import paired_interval
from hf_hiergnn.evaluation.key_facts import key_facts_by_row
from hf_hiergnn.evaluation.rouge import ROUGE_TYPES, RowScores, Tokenize, means, rouge_by_row
from hf_hiergnn.readers.rows import Reading, Row
from hf_hiergnn.readers.tables import TABLE_READERS, table_ending
from hf_hiergnn.results import Comparison, Interval, Scores, SystemScores


def read_predictions(path: Path, examples: Sequence[Row]) -> list[str]:
    """Read the summaries of `examples`, matched by id. A row with an error counts as empty."""
    found: dict[str, deque[str]] = defaultdict(deque)
    for row in TABLE_READERS[table_ending(path) or ".jsonl"](
        path, Reading(text_column="summary_text")
    ):
        if isinstance(row, ValueError):
            raise ValueError(f"{path}: {row}")
        if "id" not in row or not row.keys() & {"summary_text", "error"}:
            raise ValueError(f"{path}: each row needs an id and a summary_text.")
        found[str(row["id"])].append("" if row.get("error") else row.get("summary_text") or "")
    summaries = []
    for example in examples:
        if not found[example.id]:
            raise ValueError(
                f"{path} has no row with the id {example.id!r}, so it covers other rows."
            )
        summaries.append(found[example.id].popleft())
    return summaries


def _overview(summaries: list[str], scores: RowScores) -> SystemScores:
    words = fmean(len(summary.split()) for summary in summaries)
    return cast(SystemScores, means(scores) | {"mean_words": words})


def score_report(
    predictions: list[str],
    references: list[str],
    others: dict[str, list[str]],
    tokenizer: Tokenize | None = None,
    seed: int = 0,
    facts: list[list[list[str]]] | None = None,
) -> Scores:
    """Score predictions, and compare them with others. A `difference` is ours minus theirs."""

    def by_row(summaries: list[str]) -> RowScores:
        rouge = rouge_by_row(summaries, references, tokenizer)
        return {**rouge, **key_facts_by_row(summaries, facts)} if facts else rouge

    ours = by_row(predictions)
    comparisons: dict[str, Comparison] = {}
    for name, summaries in others.items():
        theirs = by_row(summaries)
        comparisons[name] = {
            **_overview(summaries, theirs),
            "difference": {kind: paired_interval(ours[kind], theirs[kind], seed) for kind in ours},
            "differing_summaries": sum(
                one.split() != other.split()
                for one, other in zip(predictions, summaries, strict=True)
            ),
        }
    return {**_overview(predictions, ours), "rows": len(references), "comparisons": comparisons}


def _with_interval(difference: Interval) -> str:
    return "{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format(**difference)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def score_table(scores: Scores) -> str:
    """Format what `score_report` returned as Markdown."""

    def cells(system: SystemScores) -> list[str]:
        return [*(f"{system[kind]:.2f}" for kind in ROUGE_TYPES), f"{system['mean_words']:.0f}"]

    rows = [["predictions", *cells(scores), ""]] + [
        [name, *cells(other), _with_interval(other["difference"]["rouge1"])]
        for name, other in scores["comparisons"].items()
    ]
    header = [f"{scores['rows']} rows", *ROUGE_TYPES, "words", "rouge1 gain over it [95%]"]
    tables = [_table(header, rows)]
    if "key_facts" in scores:
        tables.append(_key_facts_table(scores))
    if "f1" in scores:
        line = "Against the labels: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}"
        tables.append(line.format(**scores))
    return "\n\n".join(tables)


def _key_facts_table(scores: Scores) -> str:
    def cells(system: SystemScores) -> list[str]:
        return [f"{system['key_facts']:.1f}", f"{system['first_fact']:.1f}"]

    rows = [["predictions", *cells(scores), ""]] + [
        [name, *cells(other), _with_interval(other["difference"]["key_facts"])]
        for name, other in scores["comparisons"].items()
    ]
    return _table(["% stated", "key facts", "first fact", "key facts gain over it [95%]"], rows)


def comparison_table(runs: dict[str, list[RowScores]]) -> str:
    """Tabulate each system's mean and deviation over its seeds, and its gain over the first.

    The interval resamples documents, whose scores are first averaged over the seeds.
    """
    kinds = ("rouge1", "rouge2", "rougeLsum")
    by_seed = {
        name: {kind: np.stack([run[kind] for run in seeds]) for kind in kinds}
        for name, seeds in runs.items()
    }
    first = next(iter(by_seed.values()))["rouge1"]
    rows = []
    for name, scores in by_seed.items():
        cells = [
            f"{each.mean():.2f}" + (f" ± {each.mean(1).std(ddof=1):.2f}" if len(each) > 1 else "")
            for each in scores.values()
        ]
        comparable = scores["rouge1"] is not first and scores["rouge1"].shape == first.shape
        gain = (
            _with_interval(paired_interval(scores["rouge1"].mean(0), first.mean(0)))
            if comparable
            else ""
        )
        rows.append([name, *cells, gain])
    return _table(["system", *kinds, "rouge1 gain over the first [95%]"], rows)
