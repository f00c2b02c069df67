"""The server's throughput beside the pipeline's, or a long run with bad and abandoned requests.

python benchmarks/serving.py test.jsonl --requests 32
python benchmarks/serving.py test.jsonl --requests 2000 --model attngcn-news --words 60 --faults
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection

import psutil
from measuring import cpu_name, load_pipeline, read_rows, timed

CLIENTS, BATCH = 16, 8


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
    parser.add_argument("--faults", action="store_true")
    options = parser.parse_args()
    stories = [" ".join(row["article"].split()[: options.words]) for row in read_rows(options.file)]
    texts = [stories[at % len(stories)] for at in range(options.requests)]
    summarize = load_pipeline(options.model, batch_size=BATCH)
    summarize(texts[0])
    offline, expected = timed(summarize, texts)

    command = [sys.executable, "-m", "hf_hiergnn", "serve", "--model", options.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        port = int(next(line for line in server.stderr if "serving on" in line).rpartition(":")[2])
        send, numbered = partial(ask, port, options.faults), list(enumerate(texts))
        send((1, texts[0]))
        answers, served, memory = [], 0.0, []
        parts = 4 if options.faults else 1
        with ThreadPoolExecutor(CLIENTS) as clients:
            for part in range(parts):
                some = numbered[len(texts) * part // parts : len(texts) * (part + 1) // parts]
                seconds, found = timed(lambda some=some: list(clients.map(send, some)))
                answers, served = answers + found, served + seconds
                memory.append(round(psutil.Process(server.pid).memory_info().rss / 1e6))
        server.terminate()
    if options.faults:
        expected = [{0: 400, 10: None}.get(at % 20, each) for at, each in enumerate(expected)]
    wrong = sum(one != other for one, other in zip(answers, expected, strict=True))
    print(f"{cpu_name()}: {offline:.1f} s offline, {served:.1f} s served ({offline / served:.0%})")
    print(f"{wrong} of {len(texts)} answers lost or wrong. The server's MB on the way: {memory}")


if __name__ == "__main__":
    main()
