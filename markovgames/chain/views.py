"""How a chain is shown: in a line, as a table and as a diagram."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from markovgames.errors import TooLargeError, brief, some
from markovgames.numbers.kinds import Number
from markovgames.values.diagram import MOST_STATES, plot_diagram
from markovgames.values.display import MOST_LISTED, Table, counted, inline, label, more

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from markovgames.chain.chain import Chain

_MOST_MOVES = 6


def summary(chain: Chain) -> str:
    """Give the size, the kind of number, the start and the ends."""
    starts = chain._labels.at(chain._start.states[:4])
    start = brief(starts[0]) if len(starts) == 1 else f"among {some(starts, 3)}"
    ends = chain._labels.at(np.flatnonzero(chain._ends)[:7])
    ending = f"ends {{{some(ends)}}}" if ends else "no ends"
    size = counted(len(chain), "state")
    return f"Chain of {size}, {chain._moves.kind.name}; start {start}; {ending}"


def tabulated(chain: Chain) -> Table:
    """Show a small chain's matrix, or the first moves of a large chain's first states."""
    states, graph = chain._labels.listed, chain._moves.graph

    def cell(origin: int, target: int) -> str:
        return inline(chance) if (chance := _chance(chain, origin, target)) else ""

    if len(chain) <= MOST_LISTED:
        return Table.of_pairs(summary(chain), states, cell, MOST_LISTED)
    rows = []
    for origin in range(MOST_LISTED):
        targets = graph.columns[graph.starts[origin] : graph.starts[origin + 1]]
        moves = [f"{label(states[j])}: {cell(origin, j)}" for j in targets[:_MOST_MOVES].tolist()]
        rows.append([label(states[origin]), "; ".join(moves + more(len(targets) - len(moves)))])
    return Table(summary(chain), ["from", "to"], rows, len(chain) - len(rows))


def plot_chain(chain: Chain, ax: Axes | None) -> Axes:
    """Draw the state diagram."""
    if len(chain) > MOST_STATES:
        raise TooLargeError(
            f"A diagram of {len(chain):,} states could not be read; the limit is {MOST_STATES}. "
            "Shrink the chain with `lump`, or lay out `chain.to_networkx()` yourself."
        )
    pairs = zip(chain._moves.rows.tolist(), chain._moves.columns.tolist(), strict=True)
    moves = {pair: _chance(chain, *pair) for pair in pairs}
    distances = chain._moves.graph.distances(chain._start.mask(len(chain)))
    return plot_diagram(ax, chain.states, moves, distances, chain._ends)


def _chance(chain: Chain, origin: int, target: int) -> Number:
    return chain._moves.kind.glimpse(*chain._ratio(origin, target))
