"""Real processes, on loopback."""

import os
import socket
import subprocess
import sys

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
