"""A race between independent players: who wins, and after how many rounds and moves.

Taking turns, a seat wins in round k if it finishes then, the seats before it have not finished by
k, and the seats after it have not finished before k. Moving together, all the others must be later.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from markovgames.errors import TooLargeError
from markovgames.linalg.recurrence import Recurrence
from markovgames.numbers.choice import reliably
from markovgames.numbers.kinds import SYMBOLIC, Array, Kind, Number
from markovgames.numbers.parsing import flag
from markovgames.solvers.order_statistics import OrderStatistic, Times
from markovgames.solvers.players import read_players
from markovgames.solvers.summation import Series, finite_median
from markovgames.values.display import Several, Table, Tabular, inline
from markovgames.values.random_time import AFTER, AT, BEFORE, RandomTime

MOST_SEATS = 100_000
_ASK = "ask for wins, tie, endless, rounds, moves"


def race(
    times: Times,
    n: int | None = None,
    *,
    turns: bool = True,
    exact: bool | None = None,
    independent: bool = False,
) -> "Race":
    """Return the race in which the first player to finish wins.

    With `turns`, the players move in the order of their seats. Without, they all move at once and
    can tie. The other arguments are those of `min_of`.

    >>> from markovgames import Chain, absorption_time
    >>> six = absorption_time(Chain.from_matrix([["5/6", "1/6"], [0, 1]]))
    >>> race(six, n=2).wins[0], race(six, n=2, turns=False).tie
    (6/11, 1/11)
    """
    listed = (
        times if isinstance(times, RandomTime) or not hasattr(times, "__iter__") else list(times)
    )
    players = read_players(listed, n, independent)
    if sum(count for _, count in players) > MOST_SEATS:
        raise TooLargeError(
            f"A race has up to {MOST_SEATS:,} seats. For its length alone, use `min_of`."
        )
    numbers = {time: number for number, (time, _) in enumerate(players)}
    seats = [0] * players[0][1] if isinstance(listed, RandomTime) else [numbers[t] for t in listed]
    return Race(OrderStatistic(players, 1, exact), np.array(seats), flag(turns, "turns"))


class Race(Tabular):
    """The outcome of `race`. The chances `wins`, `tie` and `endless` sum to 1."""

    def __init__(self, rounds: OrderStatistic, seats: Array, turns: bool) -> None:
        self._rounds, self._seats, self._turns = rounds, seats, turns

    def __repr__(self) -> str:
        facts = "; ".join(f"{name} {inline(value)}" for name, value in self._facts())
        return f"<{self._title}: {facts or _ASK}>"

    def _tabulated(self) -> Table:
        facts = self._facts()
        return Table.of_numbers(self._title + f": {_ASK}" * (not facts), "", facts, len(facts))

    @property
    def _title(self) -> str:
        manner = "taking turns" if self._turns else "moving together"
        return f"Race of {len(self._seats):,}, {manner}"

    def _facts(self) -> list[tuple[str, Number]]:
        with suppress(TooLargeError):
            if self._rounds._kind != SYMBOLIC and self._rounds._is_quick():
                wins = [(f"seat {seat} wins", chance) for seat, chance in enumerate(self.wins)]
                rest = ("tie", self.tie), ("endless", self.endless)
                return [*wins, *(fact for fact in rest if fact[1])]
        return []

    @property
    def rounds(self) -> RandomTime:
        """The number of the round in which the race ends."""
        return self._rounds

    @cached_property
    def moves(self) -> RandomTime:
        """The moves of all the players. Taking turns, those after the winner are not made."""
        return _Moves(self)

    @property
    def wins(self) -> tuple[Number, ...]:
        """The chance that each seat, from 0, wins outright."""
        return Several(self._chances[:-1])

    @property
    def tie(self) -> Number:
        """The chance that several players finish first together: 0 if they take turns."""
        return self._chances[-1]

    @property
    def endless(self) -> Number:
        """The chance that nobody ever finishes."""
        return self._rounds.sf(math.inf)

    @cached_property
    def _chances(self) -> tuple[Number, ...]:
        def work(kind: Kind) -> tuple[Number, ...]:
            if len(self._seats) == 1:
                return kind.export(self._rounds._moment(0, kind)), kind.export(0)
            if not kind.epsilon:
                return tuple(
                    map(kind.export, self._rounds.exact_sums(lambda k: self._endings(k, kind)))
                )
            width = len(self._seats) + (not self._turns)
            totals = self._summed(lambda _, endings: endings[:, :width], 0, kind)
            return (*(min(kind.export(total), 1.0) for total in totals), 0.0)[
                : len(self._seats) + 1
            ]

        return reliably(self._rounds._kind, work)

    def _summed(self, weigh: Callable[[Array, Array], Array], order: int, kind: Kind) -> Array:
        """Sum `weigh(k, endings)` over the rounds, for weights of at most `moves**order`."""

        def terms(rounds: Array) -> Array:
            parts = np.array_split(rounds, 1 + len(rounds) * len(self._seats) // 2**20)
            pairs = ((k, self._endings(k, kind)) for k in parts if len(k))
            return np.concatenate([np.column_stack([e.sum(axis=1), weigh(k, e)]) for k, e in pairs])

        series = Series(self._rounds, terms, kind, led_by_pmf=True)
        return series.to_infinity(0, order, len(self._seats))[1:]

    def _endings(self, rounds: Array, kind: Kind) -> Array:
        """Return the chance that each seat wins in each round, and then that of a tie."""
        tables = np.stack([time._table(rounds, kind) for time, _ in self._rounds._players], axis=1)
        at, after = tables[:, self._seats, AT], tables[:, self._seats, AFTER]
        ones, in_play = kind.full((len(rounds), 1), 1), at + after

        def ahead(chances: Array) -> Array:
            return np.cumprod(np.hstack([ones, chances[:, :-1]]), axis=1)

        def behind(chances: Array) -> Array:
            return ahead(chances[:, ::-1])[:, ::-1]

        leads = at * ahead(after)
        if self._turns:
            return np.hstack([leads * behind(in_play), ones * 0])
        # A tie has a first finisher and a second. Only the second's place is summed over here.
        alone, ties, running = ones[:, 0] * 0, ones[:, 0] * 0, behind(in_play)
        for seat in range(len(self._seats)):
            ties = ties + alone * at[:, seat] * running[:, seat]
            alone = alone * after[:, seat] + leads[:, seat]
        return np.column_stack([leads * behind(after), ties])


class _Moves(RandomTime):
    """Ending i of round k is move `(k - 1) * n + offsets[i]`, or move 0 if k is 0."""

    def __init__(self, contest: Race) -> None:
        self._race, self._rounds, self._n = contest, contest._rounds, len(contest._seats)
        self._kind, self._origins = self._rounds._kind, self._rounds._origins
        self._certain = self._rounds._certain
        self._offsets = np.minimum(
            np.arange(1, self._n + 2) if contest._turns else np.full(self._n + 1, self._n), self._n
        )

    def _numbers(self, rounds: Array) -> Array:
        rounds = rounds.astype(object) if rounds.max() >= 2**62 // self._n else rounds
        return np.asarray(np.maximum((rounds[:, None] - 1) * self._n + self._offsets, 0))

    def _move_in(self, rounds: Callable[[RandomTime], Any]) -> list[tuple[Any, RandomTime]]:
        """Return the number of each seat's move in its round `rounds(time)`, with its time."""
        times = [self._rounds._players[seat][0] for seat in self._race._seats.tolist()]
        seats = zip(times, self._offsets.tolist(), strict=False)
        return [(max(0, (rounds(time) - 1) * self._n + offset), time) for time, offset in seats]

    @cached_property
    def _first(self) -> Any:
        return min(move for move, _ in self._move_in(lambda time: time._first))

    @cached_property
    def _last(self) -> Any:
        lasts = self._move_in(lambda time: time._last)
        if self._certain:
            return min(move for move, time in lasts if time._certain)
        return max((move for move, time in lasts if time._first != math.inf), default=math.inf)

    def _split(self, steps: Array, kind: Kind) -> tuple[Array, Array, list[Array]]:
        """Return the rounds of `steps`, and their chances to end before, at and after each."""
        rounds, back = np.unique(-(-steps // self._n), return_inverse=True)
        endings, zeros = self._race._endings(rounds, kind), kind.full((len(rounds), 1), 0)
        earlier = np.cumsum(np.hstack([zeros, endings]), axis=1)
        later = np.cumsum(np.hstack([endings, zeros])[:, ::-1], axis=1)[:, ::-1]
        offset = ((steps - 1) % self._n + 1).astype(int)
        left, right = (np.searchsorted(self._offsets, offset, side) for side in ("left", "right"))
        left = np.where(steps == 0, 0, left)
        at = np.where(
            right > self._n,
            later[back, left],
            endings[back, np.minimum(left, self._n)] * (left < right),
        )
        return rounds, back, [earlier[back, left], at, later[back, right]]

    def _table(self, steps: Array, kind: Kind) -> Array:
        rounds, back, (before, at, after) = self._split(steps, kind)
        table = self._rounds._table(rounds, kind)[back]
        return np.column_stack([table[:, BEFORE] + before, at, table[:, AFTER] + after])

    def _outlook(self, steps: Array, kind: Kind) -> Array:
        rounds, back, (before, at, after) = self._split(steps, kind)
        done = self._rounds._table(rounds, kind)[back, BEFORE] + before + at
        _, pending, never = self._rounds._outlook(rounds, kind)[back].T
        return np.column_stack([done, pending + after, never])

    def _halving(self, kind: Kind) -> Any:
        return (self._rounds._halving(kind) + 1) * self._n

    def _recurrence(self, insisting: bool) -> Recurrence | None:
        recurrence = self._rounds._recurrence(insisting)
        return None if recurrence is None else recurrence.stretched(self._n)

    def _finite_moment(self, order: int, kind: Kind) -> Any:
        if order == 0 or self._n == 1:
            return self._rounds._moment(order, kind)
        if kind.epsilon:
            return self._about(0, order, kind)[-1]
        # Expand the power of k * n + (offset - n), and take out round 0, which makes no move.
        shifts, total = kind.array(self._offsets - self._n), kind.number(0)
        for power in range(order + 1):
            weights = shifts ** (order - power) * math.comb(order, power) * self._n**power

            def terms(k: Array, weights: Array = weights) -> Array:
                endings = self._once("endings", lambda: self._race._endings(k, kind))
                return np.asarray((endings @ weights * (k > 0))[:, None])

            total += self._rounds.exact_sums(terms, power)[0]
        return total

    def _about(self, centre: int, order: int, kind: Kind) -> Array:
        """Return the mean shortfall from `centre` and excess over it, and the moment about it."""

        def weigh(rounds: Array, endings: Array) -> Array:
            numbers = self._numbers(rounds)
            gaps = kind.array((numbers.astype(object) if centre >= 2**62 else numbers) - centre)
            weights = [-gaps * (gaps < 0), gaps * (gaps > 0)] * (centre > 0 or order == 2) + [
                gaps**order
            ]
            return np.column_stack([(endings * weight).sum(axis=1) for weight in weights])

        return self._race._summed(weigh, order, kind)

    def _finite_variance(self, kind: Kind) -> Any:
        if not kind.epsilon:
            return super()._finite_variance(kind)
        under, over, square = self._about(finite_median(self, kind), 2, kind) / self._moment(
            0, kind
        )
        return kind.difference(square, (over - under) ** 2)
