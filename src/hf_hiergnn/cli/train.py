"""`hiergnn train`"""

from dataclasses import fields
from pathlib import Path
from typing import get_type_hints

from hf_hiergnn.cli.arguments import Parser, dashed
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.recipes import as_arguments, read_recipe


def _own_parser() -> Parser:
    """Enough for the help and the files. The whole parser is transformers', and needs torch."""
    parser = Parser(
        "hiergnn train",
        usage="%(prog)s [RECIPE.yaml] --train-file FILE --output-dir FOLDER [options]",
        description="Options override the recipe. The same command resumes a run that was stopped.",
        epilog="Any field of the model's config is an option too, such as --graph-layers 3. So are "
        "those of Seq2SeqTrainingArguments, such as --learning-rate, and the model's decoding "
        "defaults, such as --num-beams.",
    )
    parser.add_argument("--help-all", action="store_true", help="Also list the Trainer's options.")
    parser.add_argument("--output-dir", help="Where the model and its checkpoints go.")
    kinds = get_type_hints(TrainOptions)  # transformers' parser rewrites each field's own type.
    for each in fields(TrainOptions):
        is_switch = kinds[each.name] in (bool, bool | None)
        parser.add_argument(
            dashed(f"--{each.name}"),
            nargs="+" if kinds[each.name] == list[str] | None else "?" if is_switch else None,
            metavar="BOOL" if is_switch else each.name.rpartition("_")[2].upper(),
            help=each.metadata["help"],
        )
    return parser


def expanded(argv: list[str]) -> list[str]:
    """Replace a recipe in the arguments with its options."""
    recipe = {}
    if argv and not argv[0].startswith("-"):
        recipe, argv = read_recipe(Path(argv[0])), argv[1:]
        del recipe["evaluation"]
    given = [dashed(each) for each in as_arguments(recipe) + argv]
    own, _ = _own_parser().parse_known_args(given)
    if own.help_all:
        return ["--help-all"]
    if own.output_dir is None:
        raise ValueError("Give --output-dir.")
    for file in (*(own.train_file or ()), *(own.validation_file or ()), *(own.test_file or ())):
        if not Path(file).exists():
            raise FileNotFoundError(f"{file} does not exist.")
    return given


def main(argv: list[str]) -> int:
    given = expanded(argv)
    from hf_hiergnn.cli.planning import follow, plan_of

    follow(plan_of(given))
    return 0
