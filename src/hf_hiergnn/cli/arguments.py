"""Options that several commands share."""

import argparse
from typing import Any, NoReturn

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, DEFAULT_MODEL
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.summarize.options import DECLARED, Options


class Parser(argparse.ArgumentParser):
    """Every option can be spelt with dashes or underscores."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["allow_abbrev"] = False
        super().__init__(*args, **kwargs)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_known_args([dashed(each) for each in args or []], namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"hiergnn: error: {message}\n")


def dashed(argument: str) -> str:
    """Spell a flag with dashes, if it was typed with underscores."""
    name, equals, value = argument.partition("=")
    return name.replace("_", "-") + equals + value if name.startswith("--") else argument


def positive(text: str) -> int:
    """Parse an argument as a whole number above zero."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def add_model_options(parser: Parser) -> None:
    """Add the flags that choose a model, and those of the pipeline's options."""
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        "--model-name-or-path",
        default=DEFAULT_MODEL,
        help=f"{' or '.join(BUNDLES)}, a folder or a Hub id (default: %(default)s)",
    )
    group.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    group.add_argument("--batch-size", "--per-device-eval-batch-size", type=positive, default=8)

    group = parser.add_argument_group("summaries", "The defaults of decoding are the model's.")
    for name, each in DECLARED.items():
        takes: dict[str, Any] = {"type": each.kind, "choices": each.choices}
        if each.kind is bool:
            takes = {"action": argparse.BooleanOptionalAction}
        group.add_argument(dashed(f"--{name}"), *each.aliases, help=each.help, **takes)


def add_reading_options(parser: Parser) -> argparse._ArgumentGroup:
    """Add the flags that say how to read the inputs, and return their group."""
    group = parser.add_argument_group("files")
    group.add_argument("--encoding", default="utf-8")
    group.add_argument("--sheet", help="of an Excel file")
    group.add_argument("--text-column", help="default: article, document or text")
    group.add_argument("--id-column", help="default: id, or else row numbers")
    return group


def reading_of(arguments: argparse.Namespace, **more: Any) -> Reading:
    """Collect the parsed flags that say how to read the inputs."""
    return Reading(
        arguments.encoding, arguments.sheet, arguments.text_column, arguments.id_column, **more
    )


def pipeline_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Collect and check the parsed flags that are options of the pipeline."""
    given = {name: value for name in DECLARED if (value := getattr(arguments, name)) is not None}
    Options.of(given)  # A bad value fails before the model loads.
    return given
