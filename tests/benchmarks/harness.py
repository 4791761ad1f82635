"""Timing our answer beside a peer's, after checking that the two agree."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from sympy.core.cache import clear_cache

ENOUGH_SECONDS = 2
MOST_RUNS = 9


@dataclass(frozen=True)
class Workload:
    """`ours` and `theirs` each go from `data()` to the answer."""

    name: str
    peer: str
    target: float | None
    data: Callable
    ours: Callable
    theirs: Callable
    agree: Callable = lambda a, b: a == b


def close(a, b):
    return math.isclose(a, b, rel_tol=1e-6)


def best_time(function, data):
    """Return the answer and the best of several runs; one run if that takes long."""
    times = []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_RUNS:
        clear_cache()  # or sympy would remember the last run's expressions
        began = time.perf_counter()
        answer = function(data)
        times.append(time.perf_counter() - began)
    return answer, min(times)


def compare(workload):
    """Return the workload's row of the table."""
    data = workload.data()
    workload.ours(data)  # loads, or compiles, the kernels
    mine, our_time = best_time(workload.ours, data)
    other, their_time = best_time(workload.theirs, data)
    if not workload.agree(mine, other):
        raise SystemExit(f"{workload.name}: the answers differ, {mine!r} against {other!r}")
    ratio = their_time / our_time
    target = "" if workload.target is None else f"{workload.target:g}x"
    if workload.target is not None and ratio < workload.target:
        target += ", missed"
    cells = workload.name, workload.peer, f"{our_time:.3g}", f"{their_time:.3g}", f"{ratio:,.1f}x"
    return f"| {' | '.join([*cells, target])} |"
