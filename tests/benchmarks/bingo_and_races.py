"""Bingo and races, beside the vectorised simulations that people write for them."""

import math

import numpy as np

import markovgames as mg
from markovgames.games import Bingo75, CardFlip
from tests.benchmarks.harness import Workload
from tests.examples import JUMPS, chutes_and_ladders
from tests.games.bingo_hall import cards75, lines

ERROR = 0.005
"""The standard error at which a simulation has two decimals."""


def simulated(batch):
    """Draw batches of games until their mean is good to `ERROR`."""
    rng, count, total, squares = np.random.default_rng(1), 0, 0.0, 0.0
    while count == 0 or squares / count - (total / count) ** 2 > count * ERROR**2:
        values = batch(rng).astype(float)
        count, total, squares = count + len(values), total + values.sum(), squares + values @ values
    return total / count


def rounds(rng, players, move, end):
    places, lengths, step = np.zeros((200_000 // players, players), dtype=np.int8), [], 0
    while len(places):
        places, step = move(places, rng.integers(1, 7, places.shape, dtype=np.int8)), step + 1
        over = (places == end).any(axis=1)
        places, lengths = places[~over], [*lengths, np.full(over.sum(), step)]
    return np.concatenate(lengths)


def flip(down, card):
    return np.where(card <= down, down - 1, down + 1)


_LANDING = np.array([JUMPS.get(square, square) for square in range(107)], dtype=np.int8)


def climb(square, roll):
    return np.where(square + roll > 100, square, _LANDING[square + roll])


def bingo_table(_):
    game = Bingo75()
    return [game.calls(cards, exact=False).mean() for cards in range(1, 1001)][99]


def first_of(chain, players):
    race = mg.race(mg.absorption_time(chain), players)
    assert math.isclose(sum(race.wins), 1)
    return race.rounds.mean()


def _workload(name, target, ours, batch):
    def agree(a, b):
        return abs(a - b) < 5 * ERROR

    peer = "numpy simulation to two decimals"
    return Workload(name, peer, target, lambda: None, ours, lambda _: simulated(batch), agree)


WORKLOADS = [
    _workload(
        "Bingo, mean calls for 1 to 1,000 cards (peer: 100 alone)",
        1,
        bingo_table,
        lambda rng: lines(cards75(rng, 2000, 100)).min(axis=(1, 2)),
    ),
    _workload(
        "Race, card flip for four, exact",
        None,
        lambda _: first_of(CardFlip().chain, 4),
        lambda rng: rounds(rng, 4, flip, 6),
    ),
    _workload(
        "Race, Chutes and Ladders for four",
        None,
        lambda _: first_of(chutes_and_ladders(), 4),
        lambda rng: rounds(rng, 4, climb, 100),
    ),
    _workload(
        "Race, Chutes and Ladders for 1,000",
        None,
        lambda _: first_of(chutes_and_ladders(), 1000),
        lambda rng: rounds(rng, 1000, climb, 100),
    ),
]
