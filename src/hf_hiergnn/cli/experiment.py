"""`hiergnn experiment`"""

import json
import os
import sys
from pathlib import Path

from hf_hiergnn.cli import evaluate, train
from hf_hiergnn.cli.arguments import Parser, dashed
from hf_hiergnn.jobs.processes import is_first_process, launched
from hf_hiergnn.training.recipes import read_recipe

_DONE_NAME = "trained_with.json"
_SECRETS = ("token", "hub_token")  # which stay out of that file


def _parser() -> Parser:
    parser = Parser(
        "hiergnn experiment",
        description="Train and score each recipe with each seed, and print a table. Other options "
        "go to `hiergnn train`. The same command resumes.",
    )
    parser.add_argument(
        "recipes",
        nargs="+",
        type=Path,
        help="recipes, or a .txt that lists them; the first is the baseline",
    )
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument(
        "--test-file", nargs="+", default=[], help="in place of the recipes' data set"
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
    arguments, for_training = _parser().parse_known_args(argv)
    for_evaluation = ["--test-file", *arguments.test_file] if arguments.test_file else []
    if arguments.max_predict_samples:
        for_evaluation += ["--max-predict-samples", arguments.max_predict_samples]
    shared = Parser(add_help=False)
    for name in evaluate.DATA_OPTIONS:
        shared.add_argument(dashed(f"--{name}"))
    for name, value in vars(shared.parse_known_args(for_training)[0]).items():
        for_evaluation += [f"--{name}={value}"] * (value is not None)
    recipes = _recipes(arguments.recipes)
    folder_option = "--output-dir", str(arguments.output_dir)
    commands = [
        train.expanded([str(each), *folder_option, *for_training]) for each in recipes.values()
    ]
    from hf_hiergnn.cli import planning, scoring
    from hf_hiergnn.evaluation.report import comparison_table, read_predictions
    from hf_hiergnn.evaluation.rouge import RowScores, rouge_by_row

    for command in commands:  # A bad last recipe should not surface after days.
        planning.plan_of(command)

    runs: dict[str, list[RowScores]] = {name: [] for name in recipes}
    status = 0
    for seed in arguments.seeds:
        for name, recipe in recipes.items():
            print(f"hiergnn: {name}, seed {seed}", file=sys.stderr)
            folder = arguments.output_dir / name / f"seed-{seed}"
            _train_once(recipe, folder, [*for_training, "--seed", str(seed)])
            options = evaluate.parse(
                [str(recipe), "--model", str(folder), "--output-dir", str(folder), *for_evaluation]
            )
            data_name, examples = evaluate.read_examples(options)
            status |= scoring.evaluate(options, data_name, examples)[0]
            if is_first_process():
                predictions = read_predictions(folder / scoring.PREDICTIONS_NAME, examples)
                runs[name].append(rouge_by_row(predictions, [each.summary for each in examples]))
    if is_first_process():
        table = comparison_table(runs)
        (arguments.output_dir / "table.md").write_text(table + "\n", encoding="utf-8")
        print(table)
    return status


def _train_once(recipe: Path, folder: Path, options: list[str]) -> None:
    secrets = Parser(add_help=False)
    secrets.add_argument("--token", "--hub-token")
    stored = {name: value for name, value in read_recipe(recipe).items() if name not in _SECRETS}
    command = json.dumps([stored, secrets.parse_known_args(options)[1]], default=str)
    done = folder / _DONE_NAME
    due = not done.exists() or done.read_text(encoding="utf-8") != command
    if state := launched():
        state.wait_for_everyone()  # All have looked before one writes.
    if due:
        train.main([str(recipe), "--output-dir", str(folder), *options])
        if is_first_process():
            done.write_text(command, encoding="utf-8")
