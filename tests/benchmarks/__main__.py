"""`python -m tests.benchmarks [WORD ...]`: time the workloads whose names hold any of the words."""

import sys

from tests.benchmarks import bingo_and_races, cover_times, exact_means
from tests.benchmarks.harness import compare

print("| Workload | Peer | Ours (s) | Peer (s) | Ratio | Target |")
print("|---|---|---|---|---|---|")
for workload in exact_means.WORKLOADS + cover_times.WORKLOADS + bingo_and_races.WORKLOADS:
    if any(word.lower() in workload.name.lower() for word in sys.argv[1:] or [""]):
        print(compare(workload), flush=True)
