"""An export tells someone without the package how to get it, and what the model was trained on."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

from hf_hiergnn.checkpoints.base.catalog import TRAINING_DATA

ROOT = Path(__file__).parents[2]


def test_the_error_and_the_card_name_a_wheel_that_has_its_licence(hiergnn, folders, tmp_path):
    hiergnn("export", folders["attn-gcn"], "--output-dir", tmp_path)
    stub = [sys.executable, "-S", tmp_path / "hf_hiergnn_stub.py"]  # -S hides what is installed.
    error = subprocess.run(stub, capture_output=True, text=True).stderr.splitlines()[-1]
    command, name = re.search(r"`(pip install (\S+))`", error).groups()
    assert command in (tmp_path / "README.md").read_text()
    with zipfile.ZipFile(tmp_path / name) as wheel:
        [licence] = (each for each in wheel.namelist() if each.endswith("/licenses/LICENSE"))
        assert wheel.read(licence).decode() == (ROOT / "LICENSE").read_text()


@pytest.mark.parametrize("name", TRAINING_DATA)
def test_an_exported_bundle_lists_the_data_of_its_own_card(hiergnn, tiny_bundles, tmp_path, name):
    hiergnn("export", name, "--output-dir", tmp_path)
    ours, exported = map(ModelCard.load, (ROOT / f"model_cards/{name}.md", tmp_path / "README.md"))
    assert exported.data.datasets == ours.data.datasets
    for card in (ours, exported):
        assert ("non-commercial" in card.text) == ("gum" in card.data.datasets)
