"""What the moves alone decide: who reaches whom, classes, periods and path lengths."""

from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from markovgames.linalg.moves import Moves, mask_of, row_starts
from markovgames.numbers.kinds import Array


@dataclass(frozen=True, eq=False)
class Graph:
    """Edges from `rows`, which are sorted, to `columns`. Sets of states are boolean masks."""

    rows: Array
    columns: Array
    size: int

    @staticmethod
    def of(moves: Moves, stop: Array | None = None) -> "Graph":
        """Return the graph of `moves`, without the edges out of `stop`."""
        graph = Graph(moves.rows, moves.columns, len(moves))
        return graph if stop is None else graph.only(~stop[moves.rows])

    def only(self, kept: Array) -> "Graph":
        """Keep the edges in the mask `kept`."""
        return Graph(self.rows[kept], self.columns[kept], self.size)

    @cached_property
    def matrix(self) -> Any:
        """The adjacency matrix."""
        return _matrix(row_starts(self.rows, self.size), self.columns)

    @cached_property
    def _reversed(self) -> Any:
        return self.matrix.T.tocsr()

    def reached_from(self, sources: Array) -> Array:
        """Return the states that `sources` lead to, themselves included."""
        return mask_of(_search(self.matrix, sources)[0], self.size)

    def reaching(self, targets: Array) -> Array:
        """Return the states that lead to `targets`, themselves included."""
        return mask_of(_search(self._reversed, targets)[0], self.size)

    def next_towards(self, targets: Array) -> Array:
        """Return each state's next state on a shortest path; outside `range(size)` if none."""
        return _search(self._reversed, targets)[1]

    def distances(self, sources: Array) -> Array:
        """Return the fewest moves from `sources` to each state, as floats."""
        found: Array = csgraph.dijkstra(self.matrix, indices=np.flatnonzero(sources), min_only=True)
        return found

    @cached_property
    def components(self) -> Array:
        """Each state's strongly connected component. No edge leads to a higher number."""
        count, labels = csgraph.connected_components(self.matrix, connection="strong")
        if (labels[self.rows] < labels[self.columns]).any():  # scipy does not promise this order
            sorter = TopologicalSorter(dict.fromkeys(range(count), ()))
            for a, b in zip(labels[self.rows].tolist(), labels[self.columns].tolist(), strict=True):
                if a != b:
                    sorter.add(a, b)
            labels = np.argsort(list(sorter.static_order()))[labels]
        return np.asarray(labels, dtype=np.int64)

    @cached_property
    def inner(self) -> Array:
        """The mask of the edges that stay in their component."""
        stays: Array = self.components[self.rows] == self.components[self.columns]
        return stays

    @cached_property
    def recurrent(self) -> Array:
        """The states of the closed classes."""
        leaky = mask_of(self.components[self.rows[~self.inner]], self.size)
        return ~leaky[self.components]

    def classes(self, among: Array) -> list[Array]:
        """Return the components that make up the mask `among`, in order of their first states."""
        states = np.flatnonzero(among)
        states = states[np.argsort(self.components[states], kind="stable")]
        cuts = np.flatnonzero(np.diff(self.components[states])) + 1
        return sorted(np.split(states, cuts), key=lambda part: part[0]) if len(states) else []

    def periods(self) -> Array:
        """Return the period of each component: 0 for one with no cycle."""
        inside = self.only(self.inner)
        roots = np.unique(self.components, return_index=True)[1]
        depth = inside.distances(mask_of(roots, self.size)).astype(np.int64)
        periods = np.zeros(len(roots), dtype=np.int64)
        slips = depth[inside.rows] + 1 - depth[inside.columns]
        np.gcd.at(periods, self.components[inside.rows], slips)
        return periods

    def depth(self) -> int:
        """Return the most changes of component on any path."""
        between = self.only(~self.inner)
        tails, heads = self.components[between.rows], self.components[between.columns]
        order = np.argsort(tails, kind="stable")
        longest = [0] * self.size
        for tail, head in zip(tails[order].tolist(), heads[order].tolist(), strict=True):
            if longest[tail] <= longest[head]:
                longest[tail] = longest[head] + 1
        return max(longest)

    def arrival(self, targets: Array) -> tuple[Array, Array]:
        """Return the states that may reach `targets`, and those that surely do.

        The graph must have no edge out of `targets`, or out of any other state that stops play.
        """
        possible = self.reaching(targets)
        return possible, possible if possible.all() else ~self.reaching(~possible)


def _matrix(starts: Array, columns: Array) -> Any:
    size = len(starts) - 1
    parts = np.ones(len(columns)), columns.astype(np.int32), starts.astype(np.int32)
    return scipy.sparse.csr_array(parts, shape=(size, size))


def _search(matrix: Any, sources: Array) -> tuple[Array, Array]:
    """Search breadth first from an added root that leads to every source."""
    root, firsts = matrix.shape[0], np.flatnonzero(sources)
    starts = np.append(matrix.indptr, matrix.nnz + len(firsts))
    rooted = _matrix(starts, np.concatenate([matrix.indices, firsts]))
    order, parents = csgraph.breadth_first_order(rooted, root)
    return order[1:], parents[:root]
