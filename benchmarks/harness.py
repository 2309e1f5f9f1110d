"""Times contenders one after another, each in a new process, and checks that they agree."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# A contender does its untimed set-up (imports, reading data, warming up) and returns the call to time.
# It is a module-level function or a partial of one, and the call's answer is small and picklable.
Contender = Callable[[], Callable[[], Any]]


@dataclass(frozen=True)
class Scaled:
    """The answer of a peer that did only 1/`factor` of a repetitive job; its times are multiplied."""

    answer: Any
    factor: float


@dataclass(frozen=True)
class Comparison:
    """One step. `agree(ours, peers)` asserts that chirplab's answer matches a peer's."""

    step: str
    ours: Contender
    peers: Mapping[str, Contender] = field(default_factory=dict)
    agree: Callable[[Any, Any], None] | None = None
    target: str = ""
    repeats: int = 1  # the best run counts


@dataclass(frozen=True)
class Measurement:
    cpu: float
    wall: float
    peak_mb: float
    answer: Any
    scaled: bool


def measure(contender: Contender, repeats: int = 1) -> Measurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, contender, repeats).result()


def _measure_here(contender: Contender, repeats: int) -> Measurement:
    call = contender()
    runs = []
    for _ in range(repeats):
        cpu, wall = _cpu_seconds(), time.perf_counter()
        answer = call()
        runs.append((_cpu_seconds() - cpu, time.perf_counter() - wall))
    cpu, wall = min(runs)
    if isinstance(answer, Scaled):
        return Measurement(cpu * answer.factor, wall * answer.factor, _peak_mb(), answer.answer, True)
    return Measurement(cpu, wall, _peak_mb(), answer, False)


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _peak_mb() -> float:
    # ru_maxrss of this process would include the parent's peak from before exec.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return max(int(status["VmHWM"].split()[0]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024
