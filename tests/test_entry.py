"""What an import loads, and that it registers the task in any order."""

import sys

import pytest
from support.processes import run

from hf_hiergnn.cli.main import _COMMANDS

CHECK = """
import sys
from transformers.pipelines import PIPELINE_REGISTRY
assert "hiergnn" in PIPELINE_REGISTRY.check_task("summarization")[1]["impl"].__module__
print(sorted({"datasets", "evaluate", "hf_hiergnn.readers"} & sys.modules.keys()))
"""
WITHOUT_TORCH = """
import sys
from hf_hiergnn.cli.main import main
for command in sys.argv[1:]:
    try:
        print("status", main(command.split()))
    except SystemExit as stop:
        print("status", stop.code)
assert not {"torch", "transformers"} & sys.modules.keys()
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import hf_hiergnn",
        "import transformers, hf_hiergnn",
        "import hf_hiergnn.models.hiergnn.modeling",
        "import hf_hiergnn; from hf_hiergnn import load_bundled",
    ],
)
def test_any_order_of_imports_registers_the_task_and_loads_nothing_more(imports):
    assert run(sys.executable, "-c", imports + CHECK)[0] == "[]\n"


def test_another_library_may_be_the_one_that_imports_transformers():
    assert run(sys.executable, "-c", "import hf_hiergnn, peft" + CHECK)[0].endswith("]\n")


def test_help_and_mistakes_need_no_torch():
    statuses = {
        "--help": 0,
        **{f"{name} --help": 0 for name in _COMMANDS},
        "train --train-file missing.csv --output-dir runs": 1,
        "train missing.yaml --output-dir runs": 1,
        "experiment training/cpu-quick.yaml --train-file missing.csv --output-dir runs": 1,
        "summarize examples/article.txt --num-beam 2": 2,
        "summarize missing.txt": 1,
        "summarize examples/article.txt examples/report.md --words 0": 1,
        "serve --port 0 --words 0": 1,
        "read examples/article.txt": 0,
        "evaluate --test-file missing.csv --output-dir runs": 1,
    }
    lines = run(sys.executable, "-c", WITHOUT_TORCH, *statuses)[0].splitlines()
    assert [int(line[7:]) for line in lines if line.startswith("status")] == [*statuses.values()]
