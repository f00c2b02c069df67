"""A patch that does not fit its library gives one warning, and breaks no one's program."""

import os
import subprocess
import sys

import pytest

RENAMED = """
import sys, warnings
from transformers.utils import hub

hub.find_files = vars(hub).pop("cached_files")
code = hub.cached_file.__code__
names = tuple(name.replace("cached_files", "find_files") for name in code.co_names)
hub.cached_file.__code__ = code.replace(co_names=names)
with warnings.catch_warnings(record=True) as caught:
    import hf_hiergnn
print(*(each.message for each in caught if "hf_hiergnn" in str(each.message)), sep="\\n")

from transformers import pipeline
print(pipeline("summarization", sys.argv[1])("It rained all day.")[0]["summary_text"])
"""


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )


def test_a_renamed_function_costs_only_the_bundled_names(folders):
    done = python("-c", RENAMED, folders["attn-gcn"])
    assert done.returncode == 0, done.stderr
    warning, summary = done.stdout.splitlines()
    assert "cannot find a bundled model by name" in warning
    assert summary == "It rained all day."


@pytest.mark.parametrize(
    ("library", "source", "lost", "warnings"),
    [
        ("transformers", "", "are not registered", 1),
        ("peft", "class PeftModel: save_pretrained = print", "needs target_modules", 2),
    ],
)
def test_a_library_that_we_do_not_know_still_imports(tmp_path, library, source, lost, warnings):
    (tmp_path / f"{library}.py").write_text(source)
    done = python("-c", f"import hf_hiergnn, {library}", PYTHONPATH=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("hf_hiergnn does not fit") == warnings  # One for each loss.
    assert lost in done.stderr
