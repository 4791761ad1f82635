"""Exact answers, from a dict of dicts of fractions on both sides."""

from functools import partial

import markovgames as mg
from tests.benchmarks import by_hand, peers, shapes
from tests.benchmarks.harness import Workload


def mean(rows):
    return mg.absorption_time(mg.Chain.from_matrix(rows)).mean()


def stationary(rows):
    return list(mg.stationary(mg.Chain.from_matrix(rows)).values())


def passages(rows):
    return mg.first_passage_matrix(mg.Chain.from_matrix(rows)).to_numpy(exact=True).tolist()


def recurrent(size, sides=6):
    return shapes.looped(shapes.tangle(size - 1, sides=sides))


_PEERS = {
    mean: {"Storm exact": peers.storm_mean, "dense FLINT": by_hand.mean},
    stationary: {"dense FLINT": by_hand.stationary},
    passages: {"Storm exact": peers.storm_passages, "dense FLINT": by_hand.passages},
}

WORKLOADS = [
    Workload(f"Exact {name}", peer, target, partial(shape, size), ours, _PEERS[ours][peer])
    for name, ours, shape, size, peer, target in [
        ("mean, 300 random states", mean, shapes.tangle, 300, "Storm exact", 100),
        ("mean, 1,000 random states", mean, shapes.tangle, 1000, "dense FLINT", 4),
        ("mean, 1,000-square board", mean, shapes.board, 1000, "Storm exact", 2),
        ("mean, 10,000-square board", mean, shapes.board, 10_000, "Storm exact", 4),
        ("stationary, 500 by 12", stationary, partial(recurrent, sides=12), 500, "dense FLINT", 2),
        ("passage matrix, 40 states", passages, recurrent, 40, "Storm exact", 20),
        ("passage matrix, 120 states", passages, recurrent, 120, "dense FLINT", 1),
    ]
]
