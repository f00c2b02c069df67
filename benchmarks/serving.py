"""The server's throughput beside the pipeline's, or a long run with bad and abandoned requests.

python benchmarks/serving.py test.jsonl --requests 32
python benchmarks/serving.py test.jsonl --requests 2000 --model attngcn-news --words 60 --faults

With --faults, the texts also vary in length, and the server's memory is read at each tenth.
"""

import argparse
import json
import random
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection

import psutil
from measuring import cpu_name, load_pipeline, read_rows, timed

CLIENTS, BATCH = 16, 8


@contextmanager
def serving(*flags: str) -> Iterator[tuple[subprocess.Popen[str], int]]:
    """Start a server on loopback, and yield it with its port."""
    command = [sys.executable, "-m", "hf_hiergnn", "serve", "--port", "0", *flags]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            ready = next(line for line in server.stderr if "serving on" in line)
            yield server, int(ready.rpartition(":")[2])
        finally:
            server.kill()


def ask(port: int, faults: bool, numbered: tuple[int, str]) -> object:
    """With faults, one request in twenty is bad, and another hangs up."""
    number, text = numbered
    connection = HTTPConnection("127.0.0.1", port, timeout=600)
    parameters = {"num_beams": 10_000} if faults and number % 20 == 0 else {}
    connection.request("POST", "/", json.dumps({"inputs": text, "parameters": parameters}))
    try:
        if faults and number % 20 == 10:
            return None
        response = connection.getresponse()
        return json.load(response)[0] if response.status == 200 else response.status
    finally:
        connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article`")
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    parser.add_argument("--requests", type=int, default=32)
    parser.add_argument("--words", type=int, default=300, help="of each text")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--faults", action="store_true")
    options = parser.parse_args()
    stories, pick = [row["article"].split() for row in read_rows(options.file)], random.Random(0)
    least = options.words // 10 if options.faults else options.words
    texts = [
        " ".join(stories[at % len(stories)][: pick.randint(least, options.words)])
        for at in range(options.requests)
    ]
    summarize = load_pipeline(options.model, batch_size=BATCH, precision=options.precision)
    summarize(texts[0])
    offline, expected = timed(summarize, texts)

    with serving("--model", options.model, "--precision", options.precision) as (server, port):
        send, numbered = partial(ask, port, options.faults), list(enumerate(texts))
        send((1, texts[0]))
        answers, served, memory = [], 0.0, []
        parts = 10 if options.faults else 1
        with ThreadPoolExecutor(CLIENTS) as clients:
            for part in range(parts):
                some = numbered[len(texts) * part // parts : len(texts) * (part + 1) // parts]
                seconds, found = timed(lambda some=some: list(clients.map(send, some)))
                answers, served = answers + found, served + seconds
                memory.append(round(psutil.Process(server.pid).memory_info().rss / 1e6))
    if options.faults:
        expected = [{0: 400, 10: None}.get(at % 20, each) for at, each in enumerate(expected)]
    wrong = sum(one != other for one, other in zip(answers, expected, strict=True))
    print(f"{cpu_name()}: {offline:.1f} s offline, {served:.1f} s served ({offline / served:.0%})")
    print(f"{wrong} of {len(texts)} answers lost or wrong. The server's MB on the way: {memory}")


if __name__ == "__main__":
    main()
