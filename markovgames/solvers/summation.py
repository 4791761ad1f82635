"""Rounded moments of a random time, as sums over its distribution.

The mean of T**r is the sum of ((k + 1)**r - k**r) P(k < T < inf). Short ranges are added term by
term. Far out, the terms are a sum of slow exponentials: smooth, once whole periods are added up. A
polynomial is then fitted to a few of them and summed in their place, and a range is halved until
the terms that it was checked on agree with the fit. The sum stops at a proved bound on its tail.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev

from markovgames.errors import TooLargeError
from markovgames.numbers.kinds import FLOAT, NEGLIGIBLE, Array, ImpreciseError, Kind
from markovgames.numbers.search import first_step
from markovgames.progress import Progress
from markovgames.values.random_time import AT, RandomTime, steps_array

MOST_TERMS = 3 * 10**8

_DIRECT = 2**13
_LONGEST_PERIOD = 512
_NODES = (1 - np.cos(np.linspace(0, np.pi, 28))) / 2
_DEGREE = 18
_DONE, _PENDING = 0, 1

Weight = Callable[[Array], Array]


def summed_moment(time: RandomTime, order: int, kind: Kind) -> Any:
    """Return the mean of `T**order` for an order of 1 or more, with 0 for an infinite T."""

    def weight(k: Array) -> Array:
        total: Array = kind.full(len(k), 0)
        for power in reversed(range(order)):
            total = total * kind.array(k) + math.comb(order, power)
        return total

    return _Sum(time, _PENDING, weight, kind).to_infinity(0, order)


def summed_variance(time: RandomTime, kind: Kind) -> Any:
    """Return the variance given that T is finite. Measured from the median, nothing cancels."""
    chance = time._moment(0, kind)

    def halves(step: int, _: Kind) -> tuple[Any, Any]:
        done, pending, _ = time._outlook(steps_array([step]), kind)[0]
        return (1, 2) if done < pending else (2, 1)

    if kind == FLOAT and chance < NEGLIGIBLE:
        raise ImpreciseError
    first = time._support.first
    median = first_step(FLOAT, halves, first)

    def moment(order: int) -> Any:
        def weight(k: Array) -> Array:
            offsets = k.astype(object) - median if median >= 2**62 else k - median
            return kind.full(len(k), 1) if order == 1 else abs(kind.array(offsets) * 2 + 1)

        above = _Sum(time, _PENDING, weight, kind).to_infinity(median, order)
        below = _Sum(time, _DONE, weight, kind).down_from(median, first)
        return (above + (-1) ** order * below) / chance

    return kind.difference(moment(2), moment(1) ** 2)


class _Sum:
    """The sum of `weight(k)` times one column of the time's outlook, which is monotone."""

    def __init__(self, time: RandomTime, column: int, weight: Weight, kind: Kind) -> None:
        self._time, self._column, self._weight, self._kind = time, column, weight, kind
        self._total, self._terms = kind.number(0), 0
        self._progress = Progress("Summing", unit="terms")

    def to_infinity(self, first: int, order: int) -> Any:
        """Sum from `first` on, for a weight of at most `order * (k + 1)**(order - 1)`."""
        time, kind = self._time, self._kind
        last, width = time._support.last, 128
        with self._progress:
            while first < last:
                end = min(first + width, last)
                self._add(first, end)
                first, width = end, 2 * width if width < _DIRECT else width + first // 2
                pending = self._chances(steps_array([first]))[0]
                if first < last and pending * first * 10**6 <= self._total:
                    halving = time._halving(kind)
                    reach = (first + 1 + 2 * order * halving) ** (order - 1)
                    if kind == FLOAT and self._total < NEGLIGIBLE * halving * reach:
                        raise ImpreciseError
                    if pending * 4 * order * halving * reach * 10**13 <= self._total:
                        break
        if kind == FLOAT and 0 < self._total < NEGLIGIBLE:
            raise ImpreciseError
        return self._total

    def down_from(self, end: int, first: int) -> Any:
        """Sum from `first` to just under `end`, the largest terms first."""
        width = _DIRECT
        with self._progress:
            while end > first:
                self._add(max(first, end - width), end)
                end, width = end - width, 2 * width
        return self._total

    def _chances(self, steps: Array) -> Array:
        self._terms += len(steps)
        if self._terms > MOST_TERMS:
            raise TooLargeError(
                "This time is too long to sum step by step, and too uneven to sum in strides. "
                "Build the players' joint chain with `Chain.from_rules`, and ask that."
            )
        self._progress.reach(self._terms)
        chances: Array = self._time._outlook(steps, self._kind)[:, self._column]
        return chances

    def _add(self, first: int, end: int) -> None:
        ranges = [(first, end)]
        direct = _DIRECT if self._kind == FLOAT else _DIRECT // 16
        while ranges:
            first, end = ranges.pop()
            if end - first <= direct:
                steps = _run(first, end - first)
                self._total += (self._chances(steps) * self._weight(steps)).sum()
                continue
            found = self._fitted(first, end, 1)
            if found is None and (period := self._period(first)) > 1:
                whole = (end - first) // period * period
                if whole >= 256 * period and (found := self._fitted(first, first + whole, period)):
                    ranges += [(first + whole, end)] * (first + whole < end)
            if found is not None:
                self._total += found
                continue
            middle = (first + end) // 2
            halves = [(first, middle), (middle, end)]
            ranges += halves if self._column == _DONE else halves[::-1]

    def _fitted(self, first: int, end: int, period: int) -> Any:
        """Return the sum of a polynomial through whole periods, or None if it does not fit."""
        kind, count = self._kind, (end - first) // period
        blocks = sorted({int(node * 2**53) * (count - 1) >> 53 for node in _NODES})
        steps = steps_array(first + block * period + k for block in blocks for k in range(period))
        values = (self._chances(steps) * self._weight(steps)).reshape(-1, period).sum(axis=1)
        peak = values.max()
        if not peak:
            return peak
        # With block j at (j + 1/2) / count, the sum is an integral, up to Euler and Maclaurin's
        # terms.
        places, heights = (
            [(2 * block + 1) / (2 * count) for block in blocks],
            FLOAT.array(values / peak),
        )
        curve = Chebyshev.fit(places, heights, _DEGREE, domain=[0, 1])
        step = 1 / count
        primitive = (
            curve.integ() - curve.deriv() * (step**2 / 24) + curve.deriv(3) * (7 * step**4 / 5760)
        )
        found = kind.number(float(primitive(1) - primitive(0))) * peak * count
        misfit = kind.number(float(abs(curve(np.array(places)) - heights).max())) * peak * count
        return found if misfit * 10**12 <= abs(found) + self._total / 16 else None

    def _period(self, first: int) -> int:
        """Return the shift under which the chances of the next steps repeat best."""
        chances = self._time._table(_run(first, 2 * _LONGEST_PERIOD), self._kind)[:, AT]
        if not chances.max():
            return 1
        chances = FLOAT.array(chances / chances.max())
        windows = np.lib.stride_tricks.sliding_window_view(chances, _LONGEST_PERIOD)
        misfits = abs(windows[1:] - windows[0]).max(axis=1)
        return int((misfits <= 1.5 * misfits.min() + 1e-12).argmax()) + 1


def _run(first: int, count: int) -> Array:
    return np.arange(count, dtype=np.int64 if first + count < 2**62 else object) + first
