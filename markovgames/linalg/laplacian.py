"""The linear system behind every question, and what a method for it must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from markovgames.linalg.graph import Graph
from markovgames.linalg.moves import Moves, positions
from markovgames.numbers.kinds import Array, Kind, Scaled


@dataclass(frozen=True, eq=False)
class Laplacian:
    """The matrix `A = diag(exits + W @ 1) - W` of a set of states that play is sure to leave.

    `W` holds the weights of the moves between different states of the set, and `exits` those of
    the moves out of it. `A` is `I - Q` with each row scaled by its total, but `1 - Q[i, i]` is
    never formed, so no digit is lost when a state is nearly absorbing.
    """

    kind: Kind
    graph: Graph
    weights: Array
    exits: Array

    @staticmethod
    def of(moves: Moves, states: Array) -> Laplacian:
        """Return the matrix of `states`, in their order."""
        leaving, rows = moves.leaving(states)
        columns = positions(states, len(moves))[moves.columns[leaving]]
        weights = moves.weights[leaving]
        out = columns < 0
        exits = np.zeros(len(states), dtype=weights.dtype)
        np.add.at(exits, rows[out], weights[out])
        kept = ~out & (rows != columns)
        graph = Graph(rows[kept], columns[kept], len(states))
        return Laplacian(moves.kind, graph, weights[kept], exits)

    def __len__(self) -> int:
        return self.graph.size

    @cached_property
    def diagonal(self) -> Array:
        """The weight with which each state is left."""
        diagonal = self.exits.copy()
        np.add.at(diagonal, self.graph.rows, self.weights)
        return diagonal

    @cached_property
    def largest_block(self) -> int:
        """The size of the largest strongly connected part."""
        return int(np.bincount(self.graph.components).max())


class NotConvergedError(Exception):
    """An iteration could not vouch for every entry."""


class Solver(ABC):
    """A prepared method for one `Laplacian`."""

    def __init__(self, matrix: Laplacian) -> None:
        self.matrix = matrix

    @abstractmethod
    def solve(self, b: Array, *, transposed: bool = False, floor: float = 0.0) -> Scaled:
        """Solve `A @ x = b`, or `A.T @ x = b`, for each column of `b`.

        Entries below `floor` need not keep their relative accuracy.
        """

    def form(self, left: Array, b: Array, floor: float = 0.0) -> Any:
        """Return `left @ inverse(A) @ b` for two vectors."""
        x = self.solve(b[:, None])
        used = np.flatnonzero(left)
        return self.matrix.kind.total(left[used] * x.values[used, 0]) / x.scale
