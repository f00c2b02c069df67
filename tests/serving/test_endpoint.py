import json
import sys
import sysconfig

import pytest
from support.processes import run
from support.stories import TEXTS
from transformers import pipeline

from hf_hiergnn.serving import EndpointHandler

# With -S, the installed package's own path is not added. Only its dependencies are.
HANDLE = """
import json, sys
sys.path[:0] = sys.argv[1:3]
import hf_hiergnn, handler
assert hf_hiergnn.__file__.startswith(sys.argv[1])
request = {"inputs": sys.argv[3], "parameters": {"max_length": 9}}
print(json.dumps(handler.EndpointHandler(sys.argv[2])(request)))
"""


def test_an_export_installs_its_own_package_and_its_handler_answers(hiergnn, folders, tmp_path):
    shared, site = tmp_path / "shared", tmp_path / "site"
    hiergnn("export", folders["bart"], "--output-dir", shared)
    install = "-m pip install --no-index --no-deps --target".split()
    run(sys.executable, *install, site, "-r", shared / "requirements.txt")
    out, _ = run(
        sys.executable,
        "-S",
        "-c",
        HANDLE,
        site,
        shared,
        TEXTS[3],
        PYTHONPATH=sysconfig.get_path("purelib"),
    )
    assert json.loads(out) == pipeline("summarization", folders["bart"])(TEXTS[3], max_length=9)


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        (
            "bart",
            {"inputs": ["A."] * 64, "parameters": {"num_beams": 8, "max_length": 99}},
            "50,752",
        ),
        ("attn-gcn", {"inputs": ["x" * 1_940_000] * 5}, "costs 97,000"),
        ("attn-gcn", {"inputs": TEXTS[3], "parameters": {"words": 2}}, "No sentence fits"),
    ],
    ids=["writing", "reading", "empty"],
)
def test_the_handler_refuses_what_the_server_does(folders, name, body, cause):
    with pytest.raises(ValueError, match=cause):
        EndpointHandler(folders[name])(body)
