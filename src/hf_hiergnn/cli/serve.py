"""`hiergnn serve`"""

import os
import signal
import socket
import sys

from hf_hiergnn.cli.arguments import Parser, add_model_options, pipeline_options, positive
from hf_hiergnn.errors import describe, import_extra


def main(argv: list[str]) -> int:
    parser = Parser(
        "hiergnn serve",
        description="Serve a model over HTTP. With HIERGNN_TOKEN set, requests need that bearer "
        "token. The summaries' options are the defaults for requests.",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine alone")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    parser.add_argument("--queue-size", type=positive, default=256, help="texts that may wait")
    add_model_options(parser)
    arguments = parser.parse_args(argv)
    pipeline_options(arguments)  # A bad one fails before torch is imported.
    uvicorn, _ = import_extra("uvicorn", "serve"), import_extra("fastapi", "serve")
    family = socket.AF_INET6 if ":" in arguments.host else socket.AF_INET
    try:  # A port that is taken shows before the model loads.
        listener = socket.create_server(
            (arguments.host, arguments.port), family=family, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise OSError(f"Cannot listen on port {arguments.port}. {describe(error)}") from None
    from hf_hiergnn.cli.running import open_pipeline
    from hf_hiergnn.serving.app import build_app
    from hf_hiergnn.serving.batcher import Batcher

    with listener:
        batcher = Batcher(
            lambda: open_pipeline(arguments), arguments.batch_size, arguments.queue_size
        )
        app = build_app(batcher, os.environ.get("HIERGNN_TOKEN"))
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        # uvicorn finishes what it accepted, and then raises the signal again for this handler.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        host = f"[{arguments.host}]" if family == socket.AF_INET6 else arguments.host
        print(
            f"hiergnn: serving on http://{host}:{listener.getsockname()[1]}",
            file=sys.stderr,
            flush=True,
        )
        server.run([listener])
    return 0
