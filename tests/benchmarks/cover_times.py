"""The mean rolls to land on all 28 Monopoly properties. No library offers this.

The yardstick is a Python file, named in `COVER_BASELINE`, with `mean_cover_time(P, groups, start)`.
"""

import importlib
import os
import sys
from pathlib import Path

from markovgames.games import Monopoly
from tests.benchmarks.harness import Workload, close


def prepared():
    """Return the game, and the baseline once it has been compiled on a few properties."""
    path = Path(os.environ["COVER_BASELINE"])
    sys.path.append(str(path.parent))
    game, baseline = Monopoly(), importlib.import_module(path.stem)
    number = {state: i for i, state in enumerate(game.chain.states)}
    groups = [[number[state] for state in group] for group in game.properties.values()]

    def theirs(count):
        return baseline.mean_cover_time(game.chain.to_numpy(), groups[:count], 0)

    theirs(8)
    return game, theirs


WORKLOADS = [
    Workload(
        "Cover time, 28 properties",
        "one-thread numba",
        3,
        prepared,
        lambda data: data[0].cover_time().mean(),
        lambda data: data[1](28),
        close,
    )
] * ("COVER_BASELINE" in os.environ)
