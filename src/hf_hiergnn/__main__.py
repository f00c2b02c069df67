"""`python -m hf_hiergnn` is the `hiergnn` command. `accelerate launch -m` needs this form."""

import sys

from hf_hiergnn.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
