"""Running the manual's examples, with tiny models in place of the real ones."""

import csv
import re
import shlex
import shutil
import sys
import tomllib
from contextlib import chdir
from pathlib import Path

from huggingface_hub import InferenceClient

from support.hub_server import TOKEN, Hub
from support.processes import ACCELERATE, HIERGNN, free_port, run, serving
from support.stories import stories

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("model_cards/*.md")),
]
BLOCK = re.compile(r"^```(python|bash|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
BRIEFLY = (
    "--train-file train.csv --max-steps 1 --global-batch-size 2 --max-length 12 --min-length 2"
)


def _set_up(folders, examples, tmp_path):
    """Put the files that the pages name in `tmp_path`. Return what swaps in the tiny models."""
    names = {
        "facebook/bart-base": folders["stock-bart"],
        "facebook/bart-large-cnn": folders["stock-bart"],
        "google-bert/bert-base-uncased": folders["stock-bert"],
        "cpu-quick.yaml": f"cpu-quick.yaml --model {folders['stock-bart']}",
    }
    shutil.copytree(examples, tmp_path / "examples")
    shutil.copytree(ROOT / "training", tmp_path / "training")
    shutil.copytree(examples, tmp_path / "reports", ignore=shutil.ignore_patterns("*.py*", "*.pdf"))
    headers = {
        "train": ["text", "summary"],
        "test": ["text", "summary"],
        "news": ["body", "author"],
    }
    for name, header in headers.items():
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [header, *([r["article"], r["summary"]] for r in stories(12))]
            )
    shutil.copytree(folders["bart"], tmp_path / "runs/trained")
    (tmp_path / "note.txt").write_text(stories(1)[0]["article"])
    return lambda code: re.sub("|".join(map(re.escape, names)), lambda name: names[name[0]], code)


class Terminal:
    """Where a command needs GPUs, a data set or the Hub, it gets a stand-in for them."""

    def __init__(self, hiergnn, folders):
        self._hiergnn, self._folders = hiergnn, folders

    def enter(self, line):
        words = shlex.split(line, comments=True)
        environment = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
        if words[0] not in ("source", "hf"):  # The shell's set-up and the Hub's login.
            getattr(self, words[0])(*words[1:], **environment)

    def hiergnn(self, *words, **environment):
        if words[0] == "serve":
            with serving(*words[1:], **environment) as server:
                client = InferenceClient(f"http://127.0.0.1:{server.port}", token="secret")
                assert client.summarization(stories(1)[0]["article"]).summary_text
        elif "--push-to-hub" in words:
            with Hub() as hub:
                run(*HIERGNN, *words, HF_ENDPOINT=hub.url, HF_TOKEN=TOKEN, HF_HUB_DISABLE_XET="1")
                hub.shutdown()
            assert "model.safetensors" in hub.repos["you/your-model"]
        elif words[0] == "experiment" and "--model" not in words:
            small = "--embedding-dim 8 --hidden-size 4 --sentence-filters 2 --test-file test.csv"
            self._hiergnn(*words, *BRIEFLY.split(), *small.split(), "--seeds", 1)
        else:
            self._hiergnn(*words)

    def accelerate(self, _launch, *words):
        split = words.index("-m")
        launcher = [*words[:split], "--num_processes", 2, "--main_process_ip", "127.0.0.1"]
        job = [*words[split:], "--model", self._folders["stock-bart"]]
        if "train" in job:
            job += f"{BRIEFLY} --validation-file test.csv".split()
            job += "--use-cpu --ddp-backend gloo --fp16 false".split()
        else:
            job += ["--device", "cpu"]
        run(*ACCELERATE, *launcher, "--main_process_port", free_port(), *job)

    def python(self, script, *words):
        assert run(sys.executable, script, *words)[0].strip()

    def make(self, target):
        """CI itself installs and tests by `make`."""
        planned, _ = run("make", "--dry-run", "-C", ROOT, target)
        for line in re.findall(r"/bin/(hiergnn .*)", planned):
            self.enter(line)

    def pip(self, _install, requirement):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert requirement.strip(".[]") in project["optional-dependencies"]


def run_blocks(blocks, examples, hiergnn, folders, tmp_path):
    """Run one page's blocks of code in order, beside a copy of the folder `examples`."""
    with_tiny_models = _set_up(folders, examples, tmp_path)
    variables, terminal = {}, Terminal(hiergnn, folders)
    with chdir(tmp_path):
        for language, code in blocks:
            if language == "python":
                exec(with_tiny_models(code), variables)
                continue
            for line in with_tiny_models(code).replace("\\\n", "").splitlines():
                if line:
                    terminal.enter(line)
