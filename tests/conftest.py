import os
import runpy
import tempfile
from pathlib import Path

# Set before the libraries read it, and inherited by the processes that tests start.
_DATASETS_CACHE = tempfile.TemporaryDirectory()
os.environ["HF_DATASETS_CACHE"] = _DATASETS_CACHE.name
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

import pytest  # noqa: E402
import torch  # noqa: E402
from hypothesis import settings  # noqa: E402
from support import tiny  # noqa: E402
from support.stories import stories, write_rows  # noqa: E402
from transformers import BertModel  # noqa: E402

from hf_hiergnn.checkpoints.base import catalog  # noqa: E402
from hf_hiergnn.cli.main import main  # noqa: E402
from hf_hiergnn.questions import search  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A saved tiny model of each family, and of each plain backbone."""
    root = tmp_path_factory.mktemp("models")
    parts = {name: build() for name, build in tiny.MODELS.items()}
    parts["documents"] = tiny.documents_gcn()
    parts["stock-bart"] = tiny.stock_bart(), tiny.bart_tokenizer()
    parts["stock-bert"] = BertModel(tiny.bert_config()), tiny.bert_tokenizer()
    return {name: str(tiny.save(root / name, *each)) for name, each in parts.items()}


@pytest.fixture
def tiny_bundles(folders, tmp_path_factory, monkeypatch):
    """Each bundled name gets tiny weights over a tiny backbone, and loads as the real one does."""
    root = tmp_path_factory.mktemp("bundles")
    monkeypatch.setattr(catalog, "BUNDLES_FOLDER", root)
    write_bundle = runpy.run_path(str(Path(__file__).parents[1] / "scripts/write_bundle.py"))
    for name in catalog.BUNDLES:
        family, backbone = ("bart", "stock-bart") if "bart" in name else ("attn-gcn", "stock-bert")
        write_bundle["write_bundle"](name, folders["documents" if "documents" in name else family])
        monkeypatch.setitem(catalog.BUNDLES, name, catalog.Bundle(folders[backbone], "main", ()))


@pytest.fixture
def no_question_models(monkeypatch):
    """The models that a question needs cannot be loaded, as on a machine that is offline."""

    def refuse(*_):
        raise OSError("This machine is offline.")

    monkeypatch.setattr(search, "cross_encoder", refuse)
    monkeypatch.setattr(search, "load_ranker", lambda *_: None)


@pytest.fixture(params=tiny.FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    return {
        "train": write_rows(root / "train.jsonl", stories(16)),
        "test": write_rows(root / "test.jsonl", stories(5, first=500)),
    }


@pytest.fixture
def hiergnn(capsys, monkeypatch):
    """Runs the command in this process, checks its status, and returns stdout and stderr."""
    monkeypatch.delenv("HIERGNN_TRACEBACK", raising=False)

    def run(*arguments, status=0):
        capsys.readouterr()
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return out, err

    return run
