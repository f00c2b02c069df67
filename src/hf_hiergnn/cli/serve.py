"""`hiergnn serve`"""

import argparse
import math
import socket
from dataclasses import fields
from functools import partial

from hf_hiergnn.cli.arguments import Parser, add_model_options, pipeline_options, positive
from hf_hiergnn.errors import describe, import_extra


def seconds(text: str) -> float:
    """Parse an argument as a time above zero."""
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)


def _parser() -> Parser:
    parser = Parser(
        "hiergnn serve",
        description="Serve a model over HTTP. With HIERGNN_TOKEN set, requests need that bearer "
        "token. The summaries' options are the defaults for requests.",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    group = parser.add_argument_group("limits", "Times are in seconds.")
    group.add_argument("--queue-size", type=positive, default=256, help="texts that may wait")
    for flag, kind, default, text in [
        # This admits 64 texts with bart-large-cnn's settings.
        ("--max-cost", positive, 40_000, "of a request: texts times beams times length in tokens"),
        ("--request-timeout", seconds, None, "after which a request's work is stopped"),
        ("--upload-timeout", seconds, 30, "for a request's body to arrive"),
        # Kubernetes kills a process 30 seconds after its SIGTERM.
        ("--shutdown-timeout", seconds, 25, "from SIGTERM to the end of the process"),
    ]:
        group.add_argument(flag, type=kind, default=default, help=f"{text} (default: %(default)s)")
    add_model_options(parser)
    return parser


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    defaults = pipeline_options(arguments)  # A bad one fails before torch is imported.
    for module in ("uvicorn", "fastapi", "prometheus_client"):
        import_extra(module, "serve")
    family = socket.AF_INET6 if ":" in arguments.host else socket.AF_INET
    try:  # A port that is taken shows before the model loads.
        listener = socket.create_server(
            (arguments.host, arguments.port), family=family, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise OSError(f"Cannot listen on port {arguments.port}. {describe(error)}") from None
    from hf_hiergnn.cli.running import open_pipeline
    from hf_hiergnn.serving.app import Limits
    from hf_hiergnn.serving.server import serve

    limits = Limits(**{each.name: getattr(arguments, each.name) for each in fields(Limits)})
    with listener:
        load = partial(open_pipeline, arguments)
        serve(load, defaults, listener, arguments.batch_size, arguments.queue_size, limits)
    return 0
