"""`hiergnn serve`"""

import argparse
import ipaddress
import math
import os
import socket
from dataclasses import fields
from functools import partial

from hf_hiergnn.cli.arguments import Parser, add_model_options, pipeline_options, positive
from hf_hiergnn.errors import describe, import_extra
from hf_hiergnn.summarize.options import MAX_COST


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
    parser.add_argument(
        "--no-token", action="store_true", help="take anyone's requests, even beyond this machine"
    )
    group = parser.add_argument_group("limits", "Times are in seconds.")
    group.add_argument("--queue-size", type=positive, default=256, help="texts that may wait")
    for flag, kind, default, text in [
        ("--max-cost", positive, MAX_COST, "of a request: tokens written, and characters / 100"),
        ("--request-timeout", seconds, None, "after which a request's work is stopped"),
        ("--upload-timeout", seconds, 30, "for a request's body to arrive"),
        # Kubernetes kills a process 30 seconds after its SIGTERM.
        ("--shutdown-timeout", seconds, 25, "from SIGTERM to the end of the process"),
    ]:
        group.add_argument(flag, type=kind, default=default, help=f"{text} (default: %(default)s)")
    add_model_options(parser)
    return parser


def required_token(host: str, no_token: bool) -> str | None:
    """Return the token that requests need. Raise if the server would be open by accident."""
    token = os.environ.get("HIERGNN_TOKEN")
    if token is not None and not token.strip():
        raise ValueError("HIERGNN_TOKEN is set, but empty. Give it a secret, or unset it.")
    if token is not None and no_token:
        raise ValueError("HIERGNN_TOKEN is set, and --no-token is given. Choose one.")
    if token is None and not no_token and not _is_loopback(host):
        raise ValueError(
            f"With --host {host!r}, other machines can reach the server. Set HIERGNN_TOKEN to a "
            "secret, or give --no-token to take anyone's requests."
        )
    # A secret from a file often ends with a line break, which no header can hold.
    return token and token.strip()


def _is_loopback(host: str) -> bool:
    if not host:  # It means every interface.
        return False
    try:
        places = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError) as error:
        raise OSError(f"Cannot listen on {host}. {describe(error)}") from None
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in places)


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    defaults = pipeline_options(arguments)  # A bad one fails before torch is imported.
    token = required_token(arguments.host, arguments.no_token)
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
        serve(load, defaults, listener, arguments.batch_size, arguments.queue_size, limits, token)
    return 0
