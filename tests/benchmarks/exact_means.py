"""The exact mean absorption time, from Python data to the answer."""

from functools import partial

import markovgames as mg
from tests.benchmarks import peers, shapes
from tests.benchmarks.harness import Workload


def mean(rows):
    return mg.absorption_time(mg.Chain.from_matrix(rows)).mean()


_PEERS = {"Storm exact": peers.storm_mean, "dense FLINT": peers.flint_mean}

WORKLOADS = [
    Workload(f"Exact mean, {name}", peer, target, partial(shape, size), mean, _PEERS[peer])
    for name, shape, size, peer, target in [
        ("300 random states", shapes.tangle, 300, "Storm exact", 100),
        ("1,000 random states", shapes.tangle, 1000, "dense FLINT", 4),
        ("1,000-square board", shapes.board, 1000, "Storm exact", 2),
        ("10,000-square board", shapes.board, 10_000, "Storm exact", 4),
    ]
]
