"""The time until the first of several independent players finishes.

P(T > k) is the product of the players' own. Each of those obeys a linear recurrence, so the product
does too, and a finite number of its terms gives every moment exactly.
"""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from typing import Any

import numpy as np

from markovgames.errors import TooLargeError
from markovgames.linalg.recurrence import Factors, Recurrence, product, product_size
from markovgames.numbers.kinds import EXACT, Array, Kind, chosen_kind, highest
from markovgames.solvers.players import Players, read_players
from markovgames.solvers.summation import summed_moment, summed_variance
from markovgames.values.random_time import AFTER, AT, BEFORE, RandomTime, Support

EXACT_BITS = 10**7
"""By default, an answer is exact if the terms that decide it have about this many bits in all."""

MOST_EXACT_BITS = 10**9


def min_of(
    times: RandomTime | Iterable[RandomTime],
    n: int | None = None,
    *,
    exact: bool | None = None,
    independent: bool = False,
) -> RandomTime:
    """Return the time until the first of several independent players finishes.

    Parameters
    ----------
    times, n
        One time and the number of players who have it, or a list with one time a player.
    exact
        None gives fractions if the input is exact and they are cheap (see `EXACT_BITS`), and floats
        otherwise. True insists on fractions or raises `TooLargeError`. False gives floats.
    independent
        Times that share their randomness, such as bingo cards under one caller or two targets of
        one chain, are refused. Pass True if you mean separate games.

    Examples
    --------
    >>> from markovgames.games import CardFlip
    >>> min_of(CardFlip().rolls(), n=2).mean()
    2583380528/57770355
    """
    return Minimum(read_players(times, n, independent), exact)


class Minimum(RandomTime):
    """The least of independent times."""

    def __init__(self, players: Players, exact: bool | None) -> None:
        self._players = players
        self._origins = frozenset().union(*(time._origins for time, _ in players))
        self._count = sum(count for _, count in players)
        self._insisting = bool(exact)
        given = highest(time._kind for time, _ in players)
        self._kind = chosen_kind(given, exact, self._affordable, f"{self._count:,} players")

    def _affordable(self, insisting: bool) -> bool:
        if self._count == 1:
            return True
        factors = self._factors(insisting)
        if factors is None:
            return False
        order, bits = product_size(factors)
        return order**2 <= (MOST_EXACT_BITS if insisting else EXACT_BITS) / max(bits, 1)

    def _factors(self, insisting: bool) -> Factors | None:
        """Each player's shortest recurrence, or None if one is too costly to find."""

        def work() -> Factors | None:
            factors = []
            for time, count in self._players:
                recurrence = time._recurrence(insisting)
                if recurrence is None or recurrence.order**2 * recurrence.bits > MOST_EXACT_BITS:
                    return None
                if recurrence.denominator.degree() > 0:
                    try:
                        terms = time._table(np.arange(recurrence.order), EXACT)[:, AFTER]
                    except TooLargeError:
                        return None
                    recurrence = recurrence.shortest(terms)
                factors.append((recurrence, count))
            return factors

        found: Factors | None = self._once(("factors", insisting), work)
        return found

    def _recurrence(self, insisting: bool) -> Recurrence | None:
        if self._count == 1:
            return self._players[0][0]._recurrence(insisting)
        found: Recurrence = self._once(
            "product", lambda: product(self._factors(self._insisting) or [])
        )
        return found

    @cached_property
    def _support(self) -> Support:
        supports = [time._support for time, _ in self._players]
        first = min(support.first for support in supports)
        if sure := [support.last for support in supports if support.certain]:
            return Support(first, min(sure), True)
        lasts = [support.last for support in supports if support.first != math.inf]
        return Support(first, max(lasts, default=math.inf), False)

    def _least(self, read: Callable[[RandomTime], Array], kind: Kind) -> Array:
        """Combine tables whose three columns are the chances of three spans of time, in order."""

        def pair(a: Array, b: Array) -> Array:
            early = a[:, BEFORE] + (a[:, AT] + a[:, AFTER]) * b[:, BEFORE]
            middle = a[:, AT] * (b[:, AT] + b[:, AFTER]) + a[:, AFTER] * b[:, AT]
            table = np.column_stack([early, middle, a[:, AFTER] * b[:, AFTER]])
            # Rescaling keeps the rounding of a chance near 1 from growing with the players.
            return table / table.sum(axis=1, keepdims=True) if kind.epsilon else table

        def power(table: Array, count: int) -> Array:
            result = table
            for bit in f"{count:b}"[1:]:
                result = pair(result, result)
                result = pair(result, table) if bit == "1" else result
            return result

        return reduce(pair, (power(read(time), count) for time, count in self._players))

    def _table(self, steps: Array, kind: Kind) -> Array:
        return self._least(lambda time: time._table(steps, kind), kind)

    def _outlook(self, steps: Array, kind: Kind) -> Array:
        return self._least(lambda time: time._outlook(steps, kind), kind)

    def _halving(self, kind: Kind) -> Any:
        longest = max(time._halving(kind) for time, _ in self._players)
        return longest * (1 + self._count.bit_length())

    def _finite_moment(self, order: int, kind: Kind) -> Any:
        if self._count == 1:
            return self._players[0][0]._moment(order, kind)
        if order == 0:
            return self._outlook(np.zeros(1, dtype=int), kind)[0, :2].sum()
        if kind.epsilon:
            return summed_moment(self, order, kind)
        survival = self._recurrence(self._insisting)
        assert survival is not None
        recurrence = survival.differences()
        terms = self._once("terms", lambda: self._table(np.arange(recurrence.order), kind)[:, AT])
        return recurrence.power_sum(terms, order)

    def _finite_variance(self, kind: Kind) -> Any:
        if self._count == 1:
            return self._players[0][0]._variance(kind)
        return summed_variance(self, kind) if kind.epsilon else super()._finite_variance(kind)
