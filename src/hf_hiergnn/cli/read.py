"""`hiergnn read`"""

import sys
import warnings

from hf_hiergnn.cli.arguments import Parser
from hf_hiergnn.jobs.inputs import is_one_text, read_documents
from hf_hiergnn.readers.rows import Reading


def main(argv: list[str]) -> int:
    parser = Parser("hiergnn read", description="Print a document as the models get it.")
    parser.add_argument("input", metavar="FILE", help="one document, or - for stdin")
    parser.add_argument("--encoding", default="utf-8")
    arguments = parser.parse_args(argv)
    if not is_one_text([arguments.input]):
        raise ValueError(f"{arguments.input} is a folder or a table. read takes one document.")
    [document] = read_documents([arguments.input], Reading(arguments.encoding))
    if document.error or not document.text:
        raise ValueError(f"{arguments.input}: {document.error or 'The file holds no text.'}")
    if warning := getattr(document.text, "warning", None):
        warnings.warn(f"{arguments.input}: {warning}", stacklevel=1)
    sys.stdout.buffer.write(f"{document.text}\n".encode())
    return 0
