"""Monopoly, against published figures and against real dice."""

from itertools import islice

import pytest

import markovgames as mg
from markovgames.games import Monopoly
from tests.games import collins
from tests.games.monopoly_table import JAIL, landings
from tests.simulator import assert_cdf, assert_law, trials, until

# Rob Pratt's tours, by square.
LEAVE = "0 9 16 23 29 5 12 19 26 37 14 21 28 35 3 11 18 25 32 39 6 13 27 34 1 8 15 24 31 0"
REMAIN = LEAVE.replace(" 37", "").replace("29", "29 37")


@pytest.mark.parametrize(
    ("jail", "states", "length", "squares"),
    [("leave", 118, 1145.15190952735, LEAVE), ("remain", 120, 1203.88029907086, REMAIN)],
)
def test_tours(jail, states, length, squares):
    game = Monopoly(jail)
    assert (len(game.chain), len(game.properties)) == (states, 28)
    exact = game.tour()
    for tour in exact, mg.shortest_tour(game.chain.to_float(), exact.order):
        assert float(tour.length) == pytest.approx(length, rel=1e-13)
        assert tour.order == tuple((int(square), 0) for square in squares.split())
        assert tour.optimal


@pytest.mark.parametrize(
    ("jail", "percent", "tax", "bail"),
    [
        ("leave", [3.949976, 3.185766, 3.096123], 6.29194, 1.97499),
        ("remain", [9.385517, 2.995492, 2.918262], 5.93507, 1.07435),
    ],
)
def test_long_run_figures(jail, percent, tax, bail):
    game = Monopoly(jail)
    shares, chain = game.landing_frequencies(), game.chain
    found = [float(100 * shares[name]) for name in ("Jail", "Illinois Avenue", "Go")]
    assert found == pytest.approx(percent, abs=5e-7)
    taxes = mg.reward_rate(chain, per_state=lambda at: {4: 200, 38: 75}.get(at[0], 0))
    bails = mg.reward_rate(
        chain, per_state={(30, 0): 50} if jail == "leave" else {(30, 2): "250/6"}
    )
    assert (float(taxes), float(bails)) == pytest.approx((tax, bail), abs=5e-6)
    assert float(mg.hitting_time(chain, (30, 0)).mean()) == pytest.approx(26.2300973483454, 1e-13)


@pytest.mark.parametrize(
    ("game", "table"),
    [
        (Monopoly("leave"), collins.SHORT_STAY),
        (Monopoly("remain", roll_again_after_jail=True), collins.LONG_STAY),
    ],
)
def test_collins_tables(game, table):
    published = [float(figure) for figure in table.split()]
    published[JAIL] = published.pop()
    assert 100 * game.landing_frequencies().to_numpy() == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize("jail", ["leave", "remain"])
def test_against_real_dice(jail):
    chain, remain = Monopoly(jail).chain.to_float(), jail == "remain"
    by_square = dict.fromkeys(range(40), 0)
    for (square, _), chance in mg.distribution_after(chain, 12).items():
        by_square[square] += chance
    assert_law(trials(lambda rng: next(islice(landings(rng, remain), 11, None)), 20_000), by_square)
    rolls = trials(lambda rng: len(until(landings(rng, remain), {39})))
    assert_cdf(rolls, mg.hitting_time(chain, Monopoly(jail).properties["Boardwalk"]).cdf)


def test_an_unknown_jail_rule():
    with pytest.raises(mg.InvalidChainError, match='"leave" or "remain"'):
        Monopoly("stay")
