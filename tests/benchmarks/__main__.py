"""`python -m tests.benchmarks [WORD ...]`: time the workloads whose names hold any of the words."""

import sys

from tests.benchmarks import (
    bingo_and_races,
    building,
    cover_times,
    exact_solves,
    float_solves,
    formulas,
)
from tests.benchmarks.harness import compare, load_kernels

load_kernels()
print("| Workload | Peer | Ours (s) | Peer (s) | Ratio | Target | MB, ours / peer |")
print("|---|---|---|---|---|---|---|")
for module in exact_solves, float_solves, building, formulas, cover_times, bingo_and_races:
    for workload in module.WORKLOADS:
        if any(word.lower() in workload.name.lower() for word in sys.argv[1:] or [""]):
            print(compare(workload), flush=True)
