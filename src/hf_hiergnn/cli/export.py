"""`hiergnn export`"""

import sys
from pathlib import Path

from hf_hiergnn.cli.arguments import Parser


def main(argv: list[str]) -> int:
    parser = Parser(
        "hiergnn export", description="Write weights, tokenizer and card, ready to share."
    )
    parser.add_argument("checkpoint", metavar="CHECKPOINT")
    parser.add_argument(
        "--output-dir", type=Path, help="default: CHECKPOINT-export, unless pushing"
    )
    parser.add_argument("--push-to-hub", metavar="ID")
    parser.add_argument("--hub-private-repo", action="store_const", const=True)
    parser.add_argument(
        "--scores", type=Path, help="a scores.json of `hiergnn evaluate`, for the card"
    )
    parser.add_argument("--onnx", action="store_true", help="also write ONNX graphs, in onnx/")
    arguments = parser.parse_args(argv)
    folder, repo_id = arguments.output_dir, arguments.push_to_hub
    if folder is None and repo_id is None:
        folder = Path(f"{Path(arguments.checkpoint).resolve()}-export")
    from hf_hiergnn.checkpoints.export import export

    export(
        arguments.checkpoint,
        folder,
        repo_id,
        arguments.scores,
        arguments.hub_private_repo,
        arguments.onnx,
    )
    print(
        f"hiergnn: exported to {' and '.join(map(str, filter(None, (folder, repo_id))))}.",
        file=sys.stderr,
    )
    return 0
