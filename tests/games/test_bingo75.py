"""75-ball bingo, against known figures and against real cards."""

from fractions import Fraction as F

import numpy as np
import pytest

import markovgames as mg
from markovgames.games import Bingo75
from tests.games.bingo_hall import cards75, lines
from tests.kinds import assert_close
from tests.simulator import assert_cdf, assert_mean

LINE, BLACKOUT = Bingo75("line"), Bingo75("blackout")
ROWS = [{(r, c) for c in range(5)} for r in range(5)]
COLUMNS = [{(r, c) for r in range(5)} for c in range(5)]


def test_one_card():
    T = LINE.calls()
    assert T.mean() == F(8491934, 205275)
    assert T.std() == pytest.approx(9.85447358602, rel=1e-11)
    assert float(T.pmf(15)) == pytest.approx(0.0016552, abs=5e-8)  # Michael Shackleford's figure
    assert T.cdf([18, 29]).astype(float) == pytest.approx([0.013954, 0.123916], abs=5e-7)
    assert Bingo75("corners").calls().mean() == F(304, 5)
    assert BLACKOUT.calls().mean() == F(1824, 25)


def test_the_game_with_one_diagonal_missing():
    T = Bingo75([*ROWS, *COLUMNS, {(i, i) for i in range(5)}]).calls()
    assert T.mean() == F(414622986, 9784775)
    assert T.std() == pytest.approx(9.8728, abs=5e-5)
    assert T.cdf([18, 29]).astype(float) == pytest.approx([0.011465, 0.106940], abs=5e-7)


@pytest.mark.parametrize(
    ("cards", "line", "as_independent", "blackout"),
    [
        (10, 25.6107258617816, 25.5067, 68.3838662920064),
        (100, 16.1519024241327, 15.8793, 63.4262344215116),
        (500, 12.0719194796980, 11.5565, 60.1836407520555),
        (1000, 10.8200509258225, 10.1323, 58.8533090785481),
    ],
)
def test_a_room(cards, line, as_independent, blackout):
    assert float(LINE.calls(cards).mean()) == pytest.approx(line, rel=1e-12)
    assert float(BLACKOUT.calls(cards).mean()) == pytest.approx(blackout, rel=1e-12)
    separate = mg.min_of(LINE.calls(), cards, independent=True)
    assert float(separate.mean()) == pytest.approx(as_independent, abs=5e-5)


def test_blackout_quantiles():
    assert BLACKOUT.calls(500).cdf(60) == pytest.approx(0.49646145, abs=5e-9)
    assert (BLACKOUT.calls(500).median(), BLACKOUT.calls(1000).median()) == (61, 59)


@pytest.mark.parametrize("game", [LINE, BLACKOUT])
def test_floats_match_fractions_in_both_tails(game):
    true, found = game.calls(30, exact=True), game.calls(30)
    for k in range(76):
        assert_close(found.pmf(k), true.pmf(k))
        assert_close(found.sf(k), true.sf(k))
    assert game.calls(10**6).ppf([0, 1]).tolist() == true.ppf([0, 1]).tolist()


def test_real_cards_tell_one_caller_from_independent_cards():
    calls = lines(cards75(np.random.default_rng(1), 8000, 100)).min(axis=(1, 2)).tolist()
    assert_cdf(calls, LINE.calls(100).cdf)
    assert_mean(calls, LINE.calls(100).mean())
    with pytest.raises(AssertionError):
        assert_mean(calls, mg.min_of(LINE.calls(), 100, independent=True).mean())


def test_real_cards_with_no_free_square():
    calls = lines(cards75(np.random.default_rng(2), 20_000, 3, free=False))[..., :5].min(
        axis=(1, 2)
    )
    assert_cdf(calls.tolist(), Bingo75(ROWS, free=False).calls(3).cdf)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bingo75("lines"), "no pattern called 'lines'.*'line'"),
        (lambda: Bingo75([{(0, 5)}]), r"\(0, 5\) is off the card"),
        (lambda: Bingo75([(0, 0), (1, 1)]), "list of sets"),
        (lambda: Bingo75([]), "no way to win"),
        (lambda: Bingo75([set()]), "one or more cells"),
        (lambda: LINE.calls(0), "1 or more"),
    ],
)
def test_bad_games(make, message):
    with pytest.raises(mg.InvalidChainError, match=message):
        make()
