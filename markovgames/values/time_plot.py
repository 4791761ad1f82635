"""Choosing the steps at which to draw a random time."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from markovgames.errors import InvalidChainError, TooLargeError, brief
from markovgames.numbers.choice import check_ordered, reliably
from markovgames.numbers.kinds import FLOAT
from markovgames.numbers.parsing import whole_number
from markovgames.numbers.readout import Readout
from markovgames.numbers.scaled import Scaled
from markovgames.values.plots import axes, plot_steps
from markovgames.values.random_time import RandomTime
from markovgames.values.steps import steps_array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STEPS = 600
_BINS = 200
_PERIODS = 12  # a bin of a multiple of this many steps holds whole periods of most games


def plot_time(
    time: RandomTime, ax: Axes | None, what: str, upto: int | None, style: dict[str, Any]
) -> Axes:
    """Do the work of `RandomTime.plot`, in floats."""
    check_ordered(time._kind, "A plot")
    if what not in ("pmf", "cdf", "sf"):
        raise InvalidChainError(f'`what` must be "pmf", "cdf" or "sf", not {brief(what)}.')
    last = time.given_finite().ppf(0.995) + 1 if upto is None else whole_number(upto, "upto")
    if last > 1e300:
        raise TooLargeError("This time is too long for an axis. Pass a smaller `upto`.")
    first = 0 if 2 * time._first < last or time._first > last else max(0, time._first - 1)
    span = last + 1 - first
    width = 1 if span <= _MOST_STEPS else _PERIODS * math.ceil(span / (_PERIODS * _BINS))
    edges = steps_array(range(first, last + 1 + width, width))
    before, at, after = reliably(
        FLOAT, lambda kind: Readout(kind, Scaled(time._table(edges, kind))).floats().T
    )
    gained = np.where(before[1:] < 0.5, np.diff(before), -np.diff(at + after))
    chances = {"pmf": at[:-1] if width == 1 else gained / width, "cdf": (before + at)[:-1]}
    return plot_steps(axes(ax), edges.astype(float), chances.get(what, after[:-1]), what, style)
