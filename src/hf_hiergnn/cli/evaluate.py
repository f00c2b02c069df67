"""`hiergnn evaluate`"""

import argparse
import sys
from itertools import islice
from pathlib import Path

from hf_hiergnn.cli.arguments import (
    Parser,
    add_model_options,
    add_reading_options,
    pipeline_options,
    positive,
    reading_of,
)
from hf_hiergnn.readers.examples import Examples
from hf_hiergnn.readers.rows import Row
from hf_hiergnn.training.recipes import read_recipe

DATA_OPTIONS = (
    "dataset_name",
    "dataset_config_name",
    "text_column",
    "summary_column",
    "label_column",
    "sheet",
    "encoding",
)


def _parser() -> Parser:
    parser = Parser("hiergnn evaluate", description="Score a model or a predictions file.")
    parser.add_argument(
        "recipe", nargs="?", type=Path, help="gives its data set and its `evaluation:` options"
    )
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--predictions", type=Path, help="score this file, and run no model")
    add_model_options(parser)
    group = add_reading_options(parser)
    group.add_argument("--test-file", nargs="+", default=[])
    group.add_argument("--dataset-name", help="a Hub data set, used where no --test-file is given")
    group.add_argument("--dataset-config-name")
    group.add_argument("--split", default="test", help="of that data set")
    group.add_argument("--summary-column", help="default: summary, highlights or abstract")
    group.add_argument("--label-column", help="a 0 or 1 for each sentence, to score an extract by")
    group.add_argument(
        "--max-predict-samples", "--max-eval-samples", type=positive, help="use only the first rows"
    )
    group.add_argument("--min-words", type=int, default=0, help="skip shorter texts")
    group.add_argument("--max-words", type=int, default=sys.maxsize, help="skip longer texts")
    group = parser.add_argument_group("scores")
    group.add_argument(
        "--baselines",
        nargs="*",
        default=["lead-3", "oracle"],
        help="lead-N, lexrank-N, oracle-N or words-N",
    )
    group.add_argument(
        "--compare-to", nargs="+", type=Path, default=[], help="other predictions files"
    )
    group.add_argument("--seed", type=int, default=0, help="of the bootstrap")
    group.add_argument("--rouge-tokenizer", choices=["english", "unicode"], default="english")
    group.add_argument("--bertscore", nargs="?", const="roberta-large", metavar="MODEL[:LAYER]")
    group.add_argument(
        "--analyses", nargs="+", default=[], choices=["copying", "fusion", "graph", "support"]
    )
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    """Parse the arguments of `hiergnn evaluate`."""
    arguments = _parser().parse_args(argv)
    if arguments.recipe is None:
        return arguments
    recipe = read_recipe(arguments.recipe)
    defaults = {name: recipe[name] for name in DATA_OPTIONS if name in recipe} | recipe[
        "evaluation"
    ]
    if unknown := defaults.keys() - vars(arguments).keys():
        raise ValueError(f"{arguments.recipe} has an unknown evaluation option, {unknown.pop()}.")
    return _parser().parse_args(argv, argparse.Namespace(**defaults))


def read_examples(arguments: argparse.Namespace) -> tuple[str, list[Row]]:
    """Read the rows to score, and return them with the data's name."""
    if not arguments.test_file and not arguments.dataset_name:
        raise ValueError("Give --test-file or --dataset-name.")
    reading = reading_of(
        arguments,
        needs_summary=arguments.label_column is None,
        summary_column=arguments.summary_column,
        label_column=arguments.label_column,
        facts=True,
    )
    source = Examples(
        tuple(arguments.test_file),
        reading,
        arguments.split,
        arguments.dataset_name,
        arguments.dataset_config_name,
    )
    rows = list(islice(source, arguments.max_predict_samples))
    lengths = range(max(arguments.min_words, 1), arguments.max_words + 1)
    examples = [row for row in rows if row.summary and len(row.text.split()) in lengths]
    unfit = "rows with no text, no summary or a length outside --min-words and --max-words"
    if not examples:
        raise ValueError(f"{source.name} holds only {unfit}.")
    if skipped := len(rows) - len(examples):
        print(f"hiergnn: skipped {skipped} of {len(rows)} {unfit}.", file=sys.stderr)
    return source.name, examples


def main(argv: list[str]) -> int:
    arguments = parse(argv)
    pipeline_options(arguments)  # A bad one fails before torch is imported.
    data = read_examples(arguments)
    from hf_hiergnn.cli.scoring import evaluate
    from hf_hiergnn.evaluation.report import score_table

    status, scores = evaluate(arguments, *data)
    if scores is not None:
        print(score_table(scores), file=sys.stderr)
    return status
