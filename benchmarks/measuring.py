"""What the benchmarks share."""

import gzip
import json
import multiprocessing
import platform
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any


def read_rows(path: str, count: int | None = None) -> list[dict[str, Any]]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in islice(file, count)]


def load_pipeline(name: str, **options: Any) -> Any:
    """`name` is what the commands take as `--model`."""
    # Imported here, so that the systems we compare with do not pay for it.
    from hf_hiergnn import SummarizationPipeline
    from hf_hiergnn.checkpoints.loading import load

    return SummarizationPipeline(load(name), **options)


def own_process() -> ProcessPoolExecutor:
    """Peak memory is counted for a process, so each system gets its own."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def peak_gigabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.processor())


def print_row(*cells: Any) -> None:
    shown = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)
