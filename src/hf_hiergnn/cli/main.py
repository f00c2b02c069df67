"""Chooses the command, and turns its errors into one line."""

import atexit
import gc
import importlib
import os
import sys
import warnings
from importlib.metadata import version

from hf_hiergnn.cli.arguments import Parser
from hf_hiergnn.errors import describe
from hf_hiergnn.jobs.processes import launched

_COMMANDS = {
    "summarize": "Summarize files, folders or stdin.",
    "read": "Print a document as the models get it.",
    "explain": "Write a page that shows where a summary came from.",
    "train": "Train or fine-tune a model.",
    "evaluate": "Score a model or a predictions file.",
    "export": "Make a checkpoint ready to share.",
    "serve": "Serve a model over HTTP.",
    "experiment": "Train and score recipes over several seeds, and print a table.",
}
_INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> int:
    """Run the command that the arguments name, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        atexit.register(gc.freeze)  # Collecting transformers' objects delays the exit.
    parser = Parser("hiergnn", description="Summarization with sentence graphs.")
    parser.add_argument("--version", action="version", version=version("hf-hiergnn"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, text in _COMMANDS.items():
        commands.add_parser(name, help=text)
    name = parser.parse_args(arguments[:1]).command

    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        if "transformers" in sys.modules:  # It read that as it was imported.
            sys.modules["transformers"].logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(
                f"hiergnn: warning: {message}", file=sys.stderr
            )
            # Only the chosen command is imported: their libraries take seconds to load.
            status = importlib.import_module(f"hf_hiergnn.cli.{name}").main(arguments[1:])
        if state := launched():
            state.wait_for_everyone()
            state.destroy_process_group()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As under `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, ValueError, ImportError) as error:
        if os.environ.get("HIERGNN_TRACEBACK"):
            raise
        print(f"hiergnn: error: {describe(error)}", file=sys.stderr)
        return 1
    return status
