"""Options that several commands share."""

import argparse
from typing import Any, NoReturn

import torch

from hf_hiergnn.documents.document import Reading
from hf_hiergnn.documents.processes import own_device
from hf_hiergnn.documents.worker import describe
from hf_hiergnn.inference.bundled import BACKBONES, DEFAULT_MODEL
from hf_hiergnn.inference.generation_options import DECODING_OPTIONS
from hf_hiergnn.inference.loading import SummarizerLoader
from hf_hiergnn.inference.pipeline import SummarizationPipeline
from hf_hiergnn.inference.precision import PRECISIONS

_PIPELINE_OPTIONS = (
    *DECODING_OPTIONS,
    "min_new_tokens",
    "max_new_tokens",
    "num_sentences",
    "ratio",
    "precision",
    "whole_sentences",
    "truncation",
)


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
    name, equals, value = argument.partition("=")
    return name.replace("_", "-") + equals + value if name.startswith("--") else argument


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def add_model_options(parser: Parser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        "--model-name-or-path",
        default=DEFAULT_MODEL,
        help=f"{' or '.join(BACKBONES)}, a folder or a Hub id (default: %(default)s)",
    )
    group.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    group.add_argument("--precision", choices=PRECISIONS, help="default: float32 on a CPU")
    group.add_argument("--batch-size", "--per-device-eval-batch-size", type=positive, default=8)

    group = parser.add_argument_group(
        "summaries", "Lengths are in tokens. The defaults are the model's."
    )
    for name, kind in (DECODING_OPTIONS | {"min_new_tokens": int, "max_new_tokens": int}).items():
        aliases = ["--val-max-target-length", "--max-target-length"] if name == "max_length" else []
        group.add_argument(dashed(f"--{name}"), *aliases, type=kind)
    group.add_argument("--num-sentences", type=int, help="of an extractive summary (default: 3)")
    group.add_argument("--ratio", type=float, help="the share of sentences to extract")
    switch = argparse.BooleanOptionalAction
    group.add_argument(
        "--whole-sentences", action=switch, help="drop an unfinished last sentence (default: on)"
    )
    group.add_argument(
        "--truncation", action=switch, help="cut long texts, rather than read them whole"
    )


def add_reading_options(parser: Parser) -> Any:
    group = parser.add_argument_group("files")
    group.add_argument("--encoding", default="utf-8")
    group.add_argument("--sheet", help="of an Excel file")
    group.add_argument("--text-column", help="default: article, document or text")
    group.add_argument("--id-column", help="default: id, or else row numbers")
    return group


def reading_of(arguments: argparse.Namespace, **more: Any) -> Reading:
    return Reading(
        arguments.encoding, arguments.sheet, arguments.text_column, arguments.id_column, **more
    )


def pipeline_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in _PIPELINE_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def open_pipeline(arguments: argparse.Namespace) -> SummarizationPipeline:
    device = own_device(arguments.device)
    if device is not None:
        device = f"cuda:{device}" if device.isdigit() else device
        try:
            torch.zeros(1, device=device)
        except (AssertionError, RuntimeError, ImportError) as error:
            raise ValueError(
                f"The device {device} cannot be used. {describe(error)[:200]}"
            ) from None
    try:
        model = SummarizerLoader.from_pretrained(arguments.model)
    except Exception as error:  # A failed download raises the HTTP library's own errors.
        raise OSError(f"Cannot load the model {arguments.model}. {describe(error)}") from error
    return SummarizationPipeline(
        model.to(device) if device else model,
        device=device,
        batch_size=arguments.batch_size,
        **pipeline_options(arguments),
    )
