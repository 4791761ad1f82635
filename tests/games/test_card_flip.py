"""The card flip, against its known figures and against real cards."""

import math
from fractions import Fraction as F

import pytest

import markovgames as mg
from markovgames.games import CardFlip
from tests.simulator import assert_cdf, assert_mean, trials


def test_one_player(kind):
    game = CardFlip()
    assert (len(game.chain), len(game.full_chain)) == (7, 64)
    for chain in game.chain, game.full_chain:
        T = mg.absorption_time(kind.convert(chain))
        kind.check(T.mean(), "416/5")
        kind.check(T.var(), "148016/25")
        kind.check(T.pmf(6), "5/324")
        kind.check(T.pmf(8), "125/5832")
        assert (T.median(), T.pmf(7), T.pmf(101)) == (60, 0, 0)


@pytest.mark.parametrize("n", [1, 2, 5, 52, 300])
def test_any_number_of_cards(n):
    assert CardFlip(n).rolls().mean() == 2 ** (n - 1) * sum(
        F(1, math.comb(n - 1, k)) for k in range(n)
    )


def test_several_players():
    assert CardFlip().rolls(players=2).mean() == F(2583380528, 57770355)
    T = CardFlip().rolls(players=4)
    assert float(T.mean()) == 25.448762207403778
    assert [len(part) for part in str(T.mean()).split("/")] == [49, 48]
    published = [0.06031414, 0.07919228, 0.08026479, 0.03033861]
    assert T.pmf([6, 8, 10, 30]).astype(float) == pytest.approx(published, abs=5e-9)


def test_against_real_cards():
    def game(rng):
        hands, rolls = [set() for _ in range(4)], 0
        while all(len(down) < 6 for down in hands):
            hands, rolls = [down ^ {rng.randint(1, 6)} for down in hands], rolls + 1
        return rolls

    rolls, T = trials(game), CardFlip().rolls(players=4)
    assert_cdf(rolls, T.cdf)
    assert_mean(rolls, T.mean())
