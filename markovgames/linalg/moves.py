"""A sparse transition matrix in any kind of number."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from markovgames.errors import TooLargeError
from markovgames.linalg.edges import Edges
from markovgames.linalg.graph import Graph
from markovgames.linalg.indices import offsets, positions
from markovgames.numbers.kinds import EXACT, FLOAT, Array, ImpreciseError, Kind

MOST_DENSE_ENTRIES = 10**8
SMALLEST_FLOAT = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Moves:
    """Each edge of `graph` is a move, whose chance is its weight over its state's total.

    No weight is zero, and every state has a move. Exact weights are integers (int64 if the totals
    fit) that add up to their state's total. Float totals are 1.
    """

    kind: Kind
    graph: Graph
    weights: Array
    totals: Array

    @staticmethod
    def merged(kind: Kind, edges: Edges, weights: Array, totals: Array) -> Moves:
        """Sort the moves, and add up those that repeat."""
        merging = edges.merging()
        graph, weights = Graph(merging.starts, merging.columns), merging.totals(weights)
        if kind == EXACT:
            divisors = graph.gathered(weights, totals, np.gcd)
            if (divisors != 1).any():
                weights, totals = weights // graph.spread(divisors), totals // divisors
            weights, totals = narrowed(weights, totals)
        return Moves(kind, graph, weights, totals)

    @staticmethod
    def from_chances(kind: Kind, graph: Graph, chances: Array) -> Moves:
        """Build from one chance of `kind` for each edge."""
        if kind != EXACT:
            return Moves(kind, graph, chances, kind.full(graph.size, 1))
        tops, bottoms = (
            np.array([int(getattr(chance, part)) for chance in chances], dtype=object)
            for part in "pq"
        )
        totals = np.frompyfunc(math.lcm, 2, 1).reduceat(bottoms, graph.starts[:-1])
        return Moves(kind, graph, *narrowed(tops * (graph.spread(totals) // bottoms), totals))

    def __len__(self) -> int:
        return len(self.totals)

    def __reduce__(self) -> tuple[Any, ...]:
        return Moves, (self.kind, self.graph, self.weights, self.totals)

    @property
    def rows(self) -> Array:
        """The state that each move leaves."""
        return self.graph.rows

    @property
    def columns(self) -> Array:
        """The state that each move enters."""
        return self.graph.columns

    @cached_property
    def chances(self) -> Array:
        """The chance of each move."""
        if self.kind != EXACT:
            return self.weights
        return self.kind.array(self.weights) / self.graph.spread(self.kind.array(self.totals))

    def row_sums(self, values: Array) -> Array:
        """Add up one value a move into one a state."""
        return np.add.reduceat(values, self.graph.starts[:-1])

    def rounded(self) -> Array:
        """Return the chance of each move as the nearest float."""
        if self.kind == EXACT:
            return np.asarray(self.weights / self.graph.spread(self.totals), dtype=float)
        return FLOAT.array(self.chances)

    def to(self, kind: Kind) -> Moves:
        """Return the same moves in a higher or wider kind."""
        if kind == self.kind:
            return self
        if kind == FLOAT:
            chances = self.rounded()
            if chances.min() < SMALLEST_FLOAT:
                raise ImpreciseError
        else:
            weights = kind.array(self.weights)
            chances = weights / self.graph.spread(self.row_sums(weights))
        return Moves.from_chances(kind, self.graph, chances)

    def regrouped(self, sources: Array, places: Array, fixed: Array | None = None) -> Moves:
        """Make a chain whose row i is row `sources[i]`, with each state s renamed `places[s]`.

        Further states follow those, and the j-th of them moves to `fixed[j]` for certain.
        """
        fixed = np.zeros(0, dtype=int) if fixed is None else fixed
        moves, single = self.graph.leaving(sources)[0], np.ones(len(fixed), dtype=int)
        ones = single if self.kind == EXACT else self.kind.full(len(fixed), 1)
        edges = Edges(
            offsets(np.concatenate([self.graph.counts[sources], single])),
            np.concatenate([places.take(self.columns[moves]), fixed], dtype=np.int32),
        )
        weights = np.concatenate([self.weights[moves], ones])
        return Moves.merged(self.kind, edges, weights, np.concatenate([self.totals[sources], ones]))

    def within(self, states: Array) -> Moves:
        """Restrict the chain to `states`, which no move leaves."""
        if len(states) == len(self) and (np.diff(states) > 0).all():
            return self
        return self.regrouped(states, positions(states, len(self)))

    def into(self, targets: Array) -> Array:
        """Return each state's chance of moving into the mask `targets`."""
        weights = self.row_sums(np.where(targets.take(self.columns), self.weights, 0))
        return self._shares(self.kind.array(weights))

    def forward(self, vector: Array) -> Array:
        """Return `vector @ P`."""
        if self.kind == FLOAT:
            return np.asarray(self._transposed @ vector)
        moves, owners = self.graph.leaving(active := np.flatnonzero(vector))
        flows = self._shares(vector)[active][owners] * self.weights[moves]
        return self.kind.sums(self.columns[moves], flows, len(self))

    def backward(self, vector: Array) -> Array:
        """Return `P @ vector`."""
        return self._shares(self.row_sums(vector.take(self.columns) * self.weights))

    def _shares(self, weights: Array) -> Array:
        return weights / self.kind.array(self.totals) if self.kind == EXACT else weights

    @cached_property
    def _transposed(self) -> Any:
        return self.sparse().T.tocsr()

    @property
    def stepper(self) -> Any:
        """The transposed matrix in floats, dense if that is quicker to multiply by."""
        matrix = self._transposed
        return matrix.toarray() if len(self) ** 2 < 12 * matrix.nnz else matrix

    def sparse(self) -> Any:
        """Return a scipy matrix of floats, which must not be changed."""
        return self.graph.matrix(self.rounded())

    def dense(self) -> Array:
        """Return the matrix of chances."""
        check_dense(len(self), "The transition matrix")
        if self.kind == FLOAT:
            return np.asarray(self.sparse().toarray())
        matrix = self.kind.full((len(self), len(self)), 0)
        matrix[self.rows, self.columns] = self.chances
        return matrix


def narrowed(weights: Array, totals: Array) -> tuple[Array, Array]:
    """Store exact weights and totals as int64 if they fit."""
    dtype = np.int64 if totals.max() < 2**62 else object
    return weights.astype(dtype, copy=False), totals.astype(dtype, copy=False)


def check_dense(size: int, what: str, most: int = MOST_DENSE_ENTRIES, remedy: str = "") -> None:
    """Refuse a square matrix of more than `most` entries."""
    if size * size > most:
        raise TooLargeError(
            f"{what} of {size:,} states has {size * size:,} entries "
            f"({size * size * 8 / 1e9:,.1f} GB as floats), past the limit of {most:,}. "
            + (remedy or "Keep it sparse, with `to_scipy()`.")
        )
