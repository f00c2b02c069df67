"""`hiergnn experiment`"""

import argparse
import json
import os
import sys
from itertools import product, takewhile
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from hf_hiergnn.checkpoints.base.catalog import is_bundled
from hf_hiergnn.cli import evaluate, train
from hf_hiergnn.cli.arguments import Parser, dashed
from hf_hiergnn.cli.comparison import (
    WITH_GRAPH,
    WITHOUT_GRAPH,
    graph_and_control,
    hold_out,
    known_options,
)
from hf_hiergnn.document.words import unicode_words
from hf_hiergnn.jobs.processes import is_first_process, launched
from hf_hiergnn.training.recipes import read_recipe

if TYPE_CHECKING:
    from hf_hiergnn.evaluation.rouge import RowScores, Tokenize
    from hf_hiergnn.readers.rows import Row

_UNTUNED = "untuned"
_DONE_NAME = "trained_with.json"
_SECRETS = ("token", "hub_token")  # which stay out of that file


class System(NamedTuple):
    """One row of the table: what to train."""

    recipe: Path | None
    options: list[str]

    @property
    def lead(self) -> list[str]:
        """What a command line for it starts with."""
        return [str(self.recipe)] if self.recipe else []


def _parser() -> Parser:
    parser = Parser(
        "hiergnn experiment",
        usage="%(prog)s [RECIPE ...] --model NAME --train-file FILE --output-dir FOLDER [options]",
        description="Train --model on --train-file with and without a graph, score both, and say "
        "whether the graph helps. Or compare recipes, or those that a .txt lists, with the "
        "first. Other options go to `hiergnn train`. The same command resumes.",
    )
    parser.add_argument("--model", help="a BART, T5, Pegasus or mBART")
    parser.add_argument("--train-file", nargs="+", default=[], help="tables of texts and summaries")
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument(
        "--test-file",
        nargs="+",
        default=[],
        help="default: a fifth of --train-file, or a recipe's data",
    )
    parser.add_argument("--max-predict-samples")
    return parser


def _recipes(paths: list[Path]) -> dict[str, Path]:
    """Name each recipe by its path below the recipes' common folder."""
    found = []
    for path in paths:
        if path.suffix == ".txt":
            lines = (
                line.partition("#")[0].strip() for line in path.read_text("utf-8-sig").splitlines()
            )
            found += [(path.parent / line).resolve() for line in lines if line]
        else:
            found.append(path.resolve())
    common = os.path.commonpath([each.parent for each in found])
    return {each.relative_to(common).with_suffix("").as_posix(): each for each in found}


def main(argv: list[str]) -> int:
    paths = list(takewhile(lambda word: not word.startswith("-"), argv))
    arguments, for_training = _parser().parse_known_args(argv[len(paths) :])
    # The split keeps only texts and summaries, and a recipe may name other columns.
    if not paths and arguments.train_file and not arguments.test_file:
        for_training = _with_rows_held_out(arguments, for_training)
    for_evaluation = _evaluation_options(arguments.test_file, for_training)
    if arguments.max_predict_samples:
        for_evaluation += ["--max-predict-samples", arguments.max_predict_samples]
    systems = _systems(paths, arguments, for_training)
    _check(systems, arguments.output_dir, for_evaluation)

    runs: dict[str, list[RowScores]] = {name: [] for name in systems}
    status, jobs = 0, list(product(arguments.seeds, systems))
    for number, (seed, name) in enumerate(jobs, 1):
        print(f"hiergnn: {name}, seed {seed} (run {number} of {len(jobs)})", file=sys.stderr)
        system, folder = systems[name], arguments.output_dir / name / f"seed-{seed}"
        _train_once(system._replace(options=[*system.options, "--seed", str(seed)]), folder)
        status |= _score(
            [*system.lead, "--model", str(folder), *for_evaluation], folder, runs[name]
        )
    if not paths:
        print("hiergnn: the untuned model", file=sys.stderr)
        untuned = [*_untuned(arguments.model, for_training), *for_evaluation]
        status |= _score(untuned, arguments.output_dir / _UNTUNED, runs.setdefault(_UNTUNED, []))
    if is_first_process():
        from hf_hiergnn.evaluation.report import comparison_table

        report = comparison_table(runs) if paths else _conclusion(runs, arguments, untuned)
        (arguments.output_dir / "table.md").write_text(report + "\n", encoding="utf-8")
        print(report)
    return status


def _evaluation_options(files: list[str], for_training: list[str]) -> list[str]:
    """Return the options with which `hiergnn evaluate` reads files as training does."""
    given = vars(known_options(for_training))
    shared = [f"--{name}={given[name]}" for name in evaluate.DATA_OPTIONS if given[name]]
    return [*(["--test-file", *files] if files else []), *shared]


def _with_rows_held_out(arguments: argparse.Namespace, for_training: list[str]) -> list[str]:
    """Split the training files. Return the options, less those on how to read the originals."""
    reading = _evaluation_options(arguments.train_file, for_training)
    _, rows = evaluate.read_examples(evaluate.parse(["--output-dir", ".", *reading]))
    for_train, for_test = hold_out(rows, arguments.output_dir)
    arguments.train_file, arguments.test_file = [str(for_train)], [str(for_test)]
    parser = Parser(add_help=False)
    for name in evaluate.DATA_OPTIONS:
        parser.add_argument(dashed(f"--{name}"))
    return parser.parse_known_args(for_training)[1]


def _systems(
    paths: list[str], arguments: argparse.Namespace, options: list[str]
) -> dict[str, System]:
    if arguments.train_file:
        options = ["--train-file", *arguments.train_file, *options]
    if paths:
        options = [*(["--model", arguments.model] if arguments.model else []), *options]
        recipes = _recipes(list(map(Path, paths)))
        return {name: System(recipe, options) for name, recipe in recipes.items()}
    if not (arguments.model and arguments.train_file):
        raise ValueError("Give --model and --train-file, or recipes.")
    sides = graph_and_control(arguments.model, options)
    return {name: System(None, side) for name, side in sides.items()}


def _check(systems: dict[str, System], folder: Path, for_evaluation: list[str]) -> None:
    """Raise now for what would otherwise surface after a training."""
    output = "--output-dir", str(folder)
    commands = [train.expanded([*side.lead, *output, *side.options]) for side in systems.values()]
    for system in systems.values():
        evaluate.read_examples(evaluate.parse([*system.lead, *output, *for_evaluation]))
    from hf_hiergnn.cli.planning import plan_of

    for command in commands:
        plan_of(command)


def _score(options: list[str], folder: Path, scores: "list[RowScores]") -> int:
    """Run `hiergnn evaluate`, add each row's scores to `scores`, and return the exit status."""
    from hf_hiergnn.cli import scoring
    from hf_hiergnn.evaluation.report import read_predictions
    from hf_hiergnn.evaluation.rouge import rouge_by_row

    parsed = evaluate.parse([*options, "--output-dir", str(folder)])
    data_name, examples = evaluate.read_examples(parsed)
    status, _ = scoring.evaluate(parsed, data_name, examples)
    if is_first_process():
        predictions = read_predictions(folder / scoring.PREDICTIONS_NAME, examples)
        scores.append(
            rouge_by_row(predictions, [row.summary for row in examples], _words(examples))
        )
    return status


def _words(examples: "list[Row]") -> "Tokenize | None":
    """Return a tokenizer for any script, where ROUGE's own would drop most of the references."""
    letters = [letter for row in examples for letter in row.summary if letter.isalpha()]
    return None if 2 * sum(map(str.isascii, letters)) >= len(letters) else unicode_words


def _untuned(model: str, for_training: list[str]) -> list[str]:
    """Return the options that score the model which the trainings started from."""
    given = known_options(for_training)
    # `evaluate` takes neither option, but reads the copy that training downloaded.
    if (given.model_revision or given.token) and not is_bundled(model):
        from transformers.utils import CONFIG_NAME, cached_file

        config = cached_file(model, CONFIG_NAME, revision=given.model_revision, token=given.token)
        model = str(Path(config).parent)
    return ["--model", model]


def _conclusion(
    runs: "dict[str, list[RowScores]]", arguments: argparse.Namespace, scoring: list[str]
) -> str:
    """Tabulate the systems beside Lead-3, and say what follows."""
    from hf_hiergnn.evaluation.baselines import baseline
    from hf_hiergnn.evaluation.report import comparison_table
    from hf_hiergnn.evaluation.rouge import rouge_by_row
    from hf_hiergnn.evaluation.verdict import graph_verdict

    _, rows = evaluate.read_examples(evaluate.parse([*scoring, "--output-dir", "."]))
    leads = [baseline("lead-3")(row.text, row.summary) for row in rows]
    runs = runs | {"lead-3": [rouge_by_row(leads, [row.summary for row in rows], _words(rows))]}
    means = {name: fmean(run["rouge1"].mean() for run in seeds) for name, seeds in runs.items()}
    better = max((WITHOUT_GRAPH, WITH_GRAPH), key=means.__getitem__)
    folder = arguments.output_dir / better / f"seed-{arguments.seeds[0]}"
    lines = [graph_verdict(runs[WITH_GRAPH], runs[WITHOUT_GRAPH])]
    lines.append(f"The fine-tuned model with the higher score is in {folder}.")
    if means[best := max(means, key=means.__getitem__)] > means[better]:
        lines.append(f"But {best} scores higher than both.")
    return "\n\n".join([comparison_table(runs), " ".join(lines)])


def _train_once(system: System, folder: Path) -> None:
    secrets = Parser(add_help=False)
    secrets.add_argument("--token", "--hub-token")
    recipe = read_recipe(system.recipe) if system.recipe else {}
    stored = {name: value for name, value in recipe.items() if name not in _SECRETS}
    command = json.dumps([stored, secrets.parse_known_args(system.options)[1]], default=str)
    done = folder / _DONE_NAME
    due = not done.exists() or done.read_text(encoding="utf-8") != command
    if state := launched():
        state.wait_for_everyone()  # All have looked before one writes.
    if due:
        train.main([*system.lead, "--output-dir", str(folder), *system.options])
        if is_first_process():
            done.write_text(command, encoding="utf-8")
