"""A real server that is asked for more than it can finish, on loopback."""

import json
import re
import signal
import socket
from http.client import HTTPConnection
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import tiny
from support.processes import finish, serving
from support.stories import TEXTS, story
from transformers import pipeline

from hf_hiergnn.cli.serve import required_token
from hf_hiergnn.document.record import Document
from hf_hiergnn.stopping import Stopped, stoppable

ENDLESS = {
    "inputs": [f"Secret {day}. The mill will reopen in May." for day in range(8)],
    "parameters": {"num_beams": 8, "min_length": 1024, "max_length": 1024},
}
USUAL = {"inputs": TEXTS[3], "parameters": {"max_length": 4, "num_beams": 1}}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The endless request would take it minutes."""
    deep = tiny.stock_bart(max_position_embeddings=1024, decoder_layers=40)
    return tiny.save(tmp_path_factory.mktemp("deep"), deep, tiny.bart_tokenizer())


def send(server, body=None, path="/"):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    connection.request("POST" if body else "GET", path, body and json.dumps(body))
    return connection


def metrics(server):
    text = send(server, path="/metrics").getresponse().read().decode()
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def start_endless(server):
    before, connection = metrics(server)["hiergnn_batch_texts_count",], send(server, ENDLESS)
    assert any(metrics(server)["hiergnn_batch_texts_count",] > before for _ in range(5000))
    return connection


def stalled_upload(server):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    connection.sendall(b'POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{"inputs"')
    return connection


def test_work_stops_when_its_client_leaves_or_the_server_must_end(model):
    with serving("--model", model, "--max-cost", 70_000, "--shutdown-timeout", 3) as server:
        start_endless(server).close()
        assert send(server, USUAL, "/?Secret").getresponse().status == 200
        counted = metrics(server)
        assert counted["hiergnn_stopped_batches_total",] == 1
        assert [counted["hiergnn_requests_total", each] for each in ("200", "499")] == [1, 1]

        with stalled_upload(server) as upload:
            endless = start_endless(server)
            server.send_signal(signal.SIGTERM)
            assert endless.getresponse().status == 503
            assert upload.recv(12).endswith(b"503")
        out, err = finish(server)
    log = list(map(json.loads, out.splitlines()))
    assert [each["status"] for each in log] == [499, 200, 503, 503]
    assert (log[0]["texts"], log[0]["cost"]) == (8, 8 * 8 * 1024 + 8)
    assert "Secret" not in out + err
    assert "Traceback" not in err


def test_a_stalled_upload_and_a_long_request_run_out_of_time(model):
    limits = "--max-cost 70000 --upload-timeout 0.5 --request-timeout 4".split()
    with serving("--model", model, *limits) as server, stalled_upload(server) as upload:
        assert upload.recv(12).endswith(b"408")
        assert send(server, ENDLESS).getresponse().status == 504
        assert send(server, USUAL).getresponse().status == 200
        assert metrics(server)["hiergnn_stopped_batches_total",] == 1


@pytest.mark.parametrize("name", ["bart", "pointer", "attn-gcn", "documents"])
def test_every_family_stops_within_one_text(folders, name):
    summarize, checks = pipeline("summarization", folders[name]), iter([False] * 3 + [True])
    with pytest.raises(Stopped), stoppable(checks.__next__):
        summarize(story(0, 300)["article"], on_error="return")
    assert summarize(TEXTS[3])[0]["summary_text"]


def test_the_images_command_serves_an_export(hiergnn, folders, tmp_path, monkeypatch):
    lines = (Path(__file__).parents[2] / "Dockerfile").read_text()
    entry, defaults = map(json.loads, re.findall(r"(?m)^(?:ENTRYPOINT|CMD) (.*)", lines))
    assert entry[:2] == ["hiergnn", "serve"]
    hiergnn("export", folders["bart"], "--output-dir", tmp_path)
    here = {"/repository": tmp_path, "0.0.0.0": "127.0.0.1"}
    monkeypatch.delenv("HIERGNN_TOKEN", raising=False)
    with monkeypatch.context() as patched:
        patched.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
        assert "HIERGNN_TOKEN" in hiergnn(*entry[1:], *defaults, status=1)[1]
    with serving(*(here.get(word, word) for word in entry[2:] + defaults), "--no-token") as server:
        found = json.load(send(server, {"inputs": TEXTS[3]}).getresponse())
    assert found == pipeline("summarization", folders["bart"])(TEXTS[3])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("documents", {"words": 300}),
        ("documents", {"num_sentences": 40, "explain": True}),
        ("documents", {"query": "Who lost a lantern?"}),
        ("bart", {"words": 100, "num_beams": 1}),
    ],
    ids=str,
)
def test_ranking_and_selection_keep_looking_for_a_stop(
    folders, no_question_models, monkeypatch, name, options
):
    """Work is counted in looks at a sentence. Between two checks it is a few passes at most."""
    turns = [f"{'ABC'[seed % 3]}nn: {story(seed, 1)['article']}" for seed in range(200)]
    looks, text_of = [0], Document.text_of

    def counted(self, index):
        looks[-1] += 1
        return text_of(self, index)

    summarize = pipeline("summarization", folders[name])
    monkeypatch.setattr(Document, "text_of", counted)
    with stoppable(lambda: looks.append(0)):
        summarize("\n".join(turns), **options)
    assert len(turns) < sum(looks)
    assert max(looks) < 5 * len(turns)


@pytest.mark.parametrize(
    ("token", "flags", "cause"),
    [
        ("", [], "set, but empty"),
        (" \n", ["--no-token"], "set, but empty"),
        ("made-up", ["--no-token"], "Choose one"),
        (None, ["--host", "0.0.0.0"], "--no-token"),
        (None, ["--host", "::"], "--no-token"),
        (None, ["--host", ""], "--no-token"),
    ],
)
def test_a_server_is_never_open_by_accident(hiergnn, monkeypatch, token, flags, cause):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    monkeypatch.delenv("HIERGNN_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("HIERGNN_TOKEN", token)
    assert cause in hiergnn("serve", *flags, status=1)[1]


def test_loopback_a_token_or_no_token_lets_it_start(monkeypatch):
    monkeypatch.delenv("HIERGNN_TOKEN", raising=False)
    assert required_token("localhost", no_token=False) is None
    assert required_token("0.0.0.0", no_token=True) is None
    monkeypatch.setenv("HIERGNN_TOKEN", "made-up\n")
    assert required_token("0.0.0.0", no_token=False) == "made-up"
