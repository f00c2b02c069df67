"""How soon the server recovers from a costly request, and how soon SIGTERM ends it.

python benchmarks/abandoning.py
"""

import argparse
import json
import socket
import time
from http.client import HTTPConnection
from pathlib import Path

from measuring import cpu_name, timed
from serving import ask, serving

USUAL = 1, (Path(__file__).parents[1] / "examples/article.txt").read_text()
COSTLY = {
    "inputs": [f"Day {day}. The mill will reopen in May." for day in range(8)],
    "parameters": {"num_beams": 8, "min_length": 1024, "max_length": 1024},
}
SECONDS_OF_PATIENCE = 5


def start_costly(port: int) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/", json.dumps(COSTLY))
    time.sleep(SECONDS_OF_PATIENCE)
    return connection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hiergnn-bart-cnn")
    print(cpu_name())
    with serving("--model", parser.parse_args().model, "--max-cost", "70000") as (server, port):
        for name in ("The first request", "The second", "The third"):
            print(f"{name}: {timed(ask, port, False, USUAL)[0]:.1f} s")
        start_costly(port).close()
        print(f"After an abandoned one: {timed(ask, port, False, USUAL)[0]:.1f} s")
        with socket.create_connection(("127.0.0.1", port)) as upload:
            upload.sendall(b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
            waiting = start_costly(port)
            server.terminate()
            print(f"SIGTERM, with that and a stalled upload open: {timed(server.wait)[0]:.1f} s")
            print(f"Its client got status {waiting.getresponse().status}.")


if __name__ == "__main__":
    main()
