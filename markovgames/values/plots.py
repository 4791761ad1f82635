"""Plots of numbers: by step, by state and by pair of states."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from markovgames.errors import InvalidChainError, brief
from markovgames.numbers.kinds import Array
from markovgames.values.display import label
from markovgames.values.extras import optional

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The text properties that keep matplotlib from reading a label as TeX."""

_MOST_BARS = 200
_MOST_TICKS = 50
_MOST_WRITTEN = 8  # states in a heat map whose cells show their numbers


def axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """Return `ax`, or the axes of a new figure of `size` inches."""
    if ax is None:
        made: Axes = optional("matplotlib.pyplot").subplots(figsize=size, layout="constrained")[1]
        return made
    if not hasattr(ax, "stairs"):
        raise InvalidChainError(f"`ax` is {brief(ax)}. Give one matplotlib Axes, or leave it out.")
    return ax


def plot_steps(ax: Axes, edges: Array, values: Array, what: str, style: dict[str, Any]) -> Axes:
    """Draw `values[i]` over the steps from `edges[i]` up to, but not including, `edges[i + 1]`."""
    if what == "pmf":
        ax.stairs(values, edges - 0.5, **{"fill": True, "alpha": 0.7, **style})
    else:
        ax.step(edges, [*values, values[-1]], **{"where": "post", **style})
    ax.set_xlabel("steps, k")
    ax.set_ylabel({"pmf": "P(T = k)", "cdf": "P(T ≤ k)", "sf": "P(T > k)"}[what])
    _whole_ticks(ax)
    return ax


def plot_values(
    ax: Axes | None, states: Sequence[Any], values: Array, style: dict[str, Any]
) -> Axes:
    """Draw a bar a state, or a line through many. Whole numbers stand at their own places."""
    numbered = all(type(state) is int and abs(state) < 2**53 for state in states)
    numbered = numbered and max(states, default=0) - min(states, default=0) < 20 * len(states)
    wide = not numbered and 20 < len(states) <= _MOST_TICKS
    ax = axes(ax, (10, 4.8) if wide else None)
    places = np.array(states) if numbered else np.arange(len(states))
    endless = np.isinf(values)
    if len(states) <= _MOST_BARS:
        ax.bar(places, np.where(endless, 0, values), **style)
        for place in places[endless].tolist():
            ax.text(place, 0, "∞", ha="center", va="bottom", usetex=False)
    else:
        order = places.argsort()
        ax.plot(places[order], np.where(endless, np.nan, values)[order], **style)
    if numbered:
        _whole_ticks(ax)
    else:
        _name_ticks(ax.xaxis, states)
    return ax


def plot_pairs(
    ax: Axes | None, states: Sequence[Any], values: Array, style: dict[str, Any]
) -> Axes:
    """Draw a heat map whose rows are "from". An infinite entry is left blank."""
    ax = axes(ax, (8, 6.5) if len(states) > 20 else None)
    image = ax.imshow(np.ma.masked_invalid(values), **style)
    ax.figure.colorbar(image, ax=ax, label="mean steps")
    for axis, name in (ax.xaxis, "to"), (ax.yaxis, "from"):
        _name_ticks(axis, states)
        axis.set_label_text(name)
    for (i, j), value in np.ndenumerate(values) if len(states) <= _MOST_WRITTEN else ():
        text = f"{value:.3g}" if value < math.inf else "∞"
        color = ink(image.to_rgba(value)) if value < math.inf else "black"
        ax.text(j, i, text, ha="center", va="center", color=color, usetex=False)
    return ax


def ink(background: Any) -> str:
    """Return the colour of text that can be read on an RGBA background."""
    return "black" if np.dot(background[:3], (0.3, 0.6, 0.1)) > 0.5 else "white"


def _whole_ticks(ax: Axes) -> None:
    if ax.get_xscale() == "linear":
        ticks = optional("matplotlib.ticker").MaxNLocator(12, steps=[1, 2, 5, 10], integer=True)
        ax.xaxis.set_major_locator(ticks)


def _name_ticks(axis: Any, states: Sequence[Any]) -> None:
    places = range(0, len(states), 1 if len(states) <= _MOST_TICKS else len(states) // 25)
    names = [label(states[place], 24) for place in places]
    upright = axis.axis_name == "x" and max(map(len, names), default=0) * len(names) > 50
    size = "small" if len(names) > 12 else "medium"
    axis.set_ticks(places, names, rotation=90 * upright, fontsize=size, **LITERAL)
