"""A real server in another process, on loopback."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from huggingface_hub import InferenceClient
from support.processes import finish, serving
from support.stories import TEXTS, story
from transformers import pipeline

TOKEN = "made-up"


@pytest.fixture(scope="module")
def server(folders):
    with serving("--model", folders["bart"], HIERGNN_TOKEN=TOKEN) as process:
        yield process


def ask(server, body=None, path="/", token=TOKEN):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    data = body if isinstance(body, bytes | None) else json.dumps(body)
    connection.request("POST" if body else "GET", path, data, {"Authorization": f"Bearer {token}"})
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_the_real_client_gets_the_pipelines_own_result(server, folders):
    client = InferenceClient(f"http://127.0.0.1:{server.port}", token=TOKEN)
    found = client.summarization(
        TEXTS[3], truncation="do_not_truncate", generate_parameters={"max_length": 9}
    )
    assert [{"summary_text": found.summary_text}] == pipeline("summarization", folders["bart"])(
        TEXTS[3], max_length=9
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not valid JSON"),
        (b"[" * 99_999, "not valid JSON"),
        ({"text": "A."}, "inputs"),
        ({"inputs": [" "]}, "blank"),
        ({"inputs": "A.", "parameters": {"num_beams": 10_000}}, "from 1 to 8"),
        ({"inputs": "A.", "parameters": {"num_beams": True}}, "integer"),
        ({"inputs": "A.", "parameters": {"assistant_model": "a/b"}}, "Unknown parameter"),
        (
            {"inputs": "A.", "parameters": {"generate_parameters": {"generation_config": "a"}}},
            "Unknown",
        ),
        ({"inputs": "A.", "parameters": {"ratio": 0.5}}, "extractive"),
        ({"inputs": "A.", "parameters": {"temperature": 0}}, "from 0.01"),
        ({"inputs": "A.", "parameters": {"top_p": float("nan")}}, "from 0.01"),
        ({"inputs": "A.", "parameters": {"num_return_sequences": 8}}, "num_beams"),
        ({"inputs": "A.", "parameters": {"query": "Why \ud800?"}}, "query has half"),
        ({"inputs": "A.", "stream": True}, "stream is not"),
        ({"inputs": "A.", "parameters": {"stream": True}}, "stream is not"),
        ({"inputs": ["A."] * 64, "parameters": {"num_beams": 8, "max_length": 99}}, "50,752"),
        ({"inputs": ["A."] * 6, "parameters": {"words": 2000}}, "--max-cost"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_its_cause(server, body, cause):
    status, answer = ask(server, body)
    assert (status, cause in answer["error"]) == (400, True)


@pytest.mark.parametrize("inputs", [TEXTS[3], TEXTS[2:4]], ids=["one", "list"])
def test_several_summaries_of_a_text_come_as_the_pipeline_gives_them(server, folders, inputs):
    options = {"num_return_sequences": 2, "repetition_penalty": 2.0}
    body = {"inputs": inputs, "parameters": options | {"repetition_penalty": 2}, "stream": False}
    expected = pipeline("summarization", folders["bart"])(inputs, **options)
    assert ask(server, body) == (200, expected)


def test_samples_differ_unless_only_the_likeliest_token_may_be_drawn(server):
    def summaries(**options):
        options |= {"do_sample": True, "num_beams": 1, "num_return_sequences": 8}
        _, results = ask(server, {"inputs": TEXTS[3], "parameters": options})
        return {each["summary_text"] for each in results}

    assert len(summaries(temperature=3)) > 1 == len(summaries(top_p=0.01))


def test_the_token_guards_the_model_but_not_the_health_or_the_schema(server):
    assert ask(server, {"inputs": "A."}, token="wrong")[0] == 401
    assert ask(server, path="/health", token="")[0] == 200
    assert '"maximum": 8' in json.dumps(ask(server, path="/openapi.json")[1])


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        head = f"POST / HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\n"
        head += "Content-Length: 99999999\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(12).endswith(b"413")


def test_mixed_requests_each_get_their_own_answer(server, folders):
    bodies = [
        {"inputs": story(at)["article"] * (at % 7 > 0), "parameters": {"max_length": 8 + at % 2}}
        for at in range(40)
    ]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda body: ask(server, body), bodies))
    summarize = pipeline("summarization", folders["bart"])
    for body, (status, answer) in zip(bodies, answers, strict=True):
        assert (
            answer == summarize(body["inputs"], **body["parameters"])
            if body["inputs"]
            else status == 400
        )


def test_an_extractive_server_refuses_past_its_queue_and_finishes_on_sigterm(folders):
    text = story(0, 3000)["article"]
    with serving("--model", folders["attn-gcn"], "--queue-size", 2, HIERGNN_TOKEN=TOKEN) as server:
        found = InferenceClient(f"http://127.0.0.1:{server.port}", token=TOKEN).summarization(
            TEXTS[3]
        )
        assert [{"summary_text": found.summary_text}] == pipeline(
            "summarization", folders["attn-gcn"]
        )(TEXTS[3])
        assert ask(server, {"inputs": TEXTS[:3]})[0] == 503
        status, answer = ask(server, {"inputs": ["x" * 1_940_000] * 5})
        assert (status, "costs 97,000" in answer["error"]) == (400, True)
        status, answer = ask(server, {"inputs": TEXTS[3], "parameters": {"words": 2}})
        assert (status, "No sentence fits" in answer["error"]) == (422, True)
        connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
        connection.request(
            "POST", "/", json.dumps({"inputs": text}), {"Authorization": f"Bearer {TOKEN}"}
        )
        ask(server, path="/health")  # The earlier connection has been accepted by now.
        server.send_signal(signal.SIGTERM)
        assert connection.getresponse().status == 200
        finish(server)
