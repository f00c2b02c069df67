"""Real processes, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

HIERGNN = [sys.executable, "-m", "hf_hiergnn"]
ACCELERATE = [sys.executable, "-m", "accelerate.commands.launch"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start(*command, **environment):
    return subprocess.Popen(
        list(map(str, command)),
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, err[-4000:]
    return out, err


def run(*command, status=0, **environment):
    return finish(start(*command, **environment), status)


def two_processes(port=None):
    """`--cpu` would start one process, whatever `--num_processes` says."""
    address = ["--main_process_ip", "127.0.0.1", "--main_process_port", port or free_port()]
    return [*ACCELERATE, "--multi_gpu", "--num_processes", 2, *address]


@contextmanager
def serving(*options, **environment):
    process = start(*HIERGNN, "serve", *options, "--port", 0, **environment)
    try:
        line = process.stderr.readline()
        assert line.startswith("hiergnn: serving on http://127.0.0.1:"), (
            line + process.stderr.read()
        )
        process.port = int(line.rpartition(":")[2])
        yield process
    finally:
        process.kill()
