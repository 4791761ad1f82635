"""Sparse state elimination on Python numbers of any kind.

Removing a state hands its moves on to the states that lead to it. The chance of leaving a state is
always a sum of its moves, so nothing is subtracted (Grassmann, Taksar and Heyman, 1985).
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from markovgames.errors import TooLargeError
from markovgames.linalg.laplacian import Laplacian, Solver
from markovgames.numbers.kinds import Array, Scaled
from markovgames.progress import Progress

MOST_UPDATES = 3 * 10**8


class _Pivot(NamedTuple):
    state: int
    weight: Any
    row: dict[int, Any]  # to the states of its component that are removed later, over `weight`
    column: dict[int, Any]  # from those states, over `weight`


class Elimination(Solver):
    """Eliminates each strongly connected part by itself, cheapest state first."""

    def __init__(self, matrix: Laplacian) -> None:
        super().__init__(matrix)
        graph, size = matrix.graph, len(matrix)
        self._exits = matrix.kind.array(matrix.exits).tolist()
        self._rows: list[dict[int, Any]] = [{} for _ in range(size)]
        self._sources: list[set[int]] = [set() for _ in range(size)]
        self._onward: list[dict[int, Any]] = [{} for _ in range(size)]
        parts = graph.rows, graph.columns, matrix.kind.array(matrix.weights), graph.inner
        for i, j, weight, inner in zip(*(part.tolist() for part in parts), strict=True):
            if inner:
                self._rows[i][j] = weight
                self._sources[j].add(i)
            else:
                self._onward[i][j] = weight
                self._exits[i] += weight
        self._blocks: list[list[_Pivot]] = [[] for _ in range(graph.components.max() + 1)]
        self._eliminate_all(graph.components.tolist())

    def _cost(self, state: int) -> int:
        return len(self._rows[state]) * len(self._sources[state])

    def _eliminate_all(self, components: list[int]) -> None:
        left = set(range(len(components)))
        queue = sorted((self._cost(state), state) for state in left)
        updates = 0
        with Progress("Eliminating", len(left), "states") as progress:
            while left:
                cost, state = heapq.heappop(queue)
                if state not in left or cost != self._cost(state):
                    continue
                updates += cost
                if updates + cost * len(left) // 3 > MOST_UPDATES:
                    raise TooLargeError(
                        f"This answer needs more range or digits than floats have, and the "
                        f"{len(components):,} states are too tangled for wider numbers. "
                        "Shrink the chain with `lump` or `canonical`."
                    )
                left.remove(state)
                pivot = self._eliminate(state)
                self._blocks[components[state]].append(pivot)
                for neighbour in pivot.row.keys() | pivot.column.keys():
                    heapq.heappush(queue, (self._cost(neighbour), neighbour))
                progress.reach(len(components) - len(left))

    def _eliminate(self, state: int) -> _Pivot:
        weight = sum(self._rows[state].values(), self._exits[state])
        row = {j: value / weight for j, value in self._rows[state].items()}
        column = {}
        for i in self._sources[state]:
            target = self._rows[i]
            entry = target.pop(state)
            column[i] = entry / weight
            self._exits[i] += column[i] * self._exits[state]
            for j, value in row.items():
                if j in target:
                    target[j] += entry * value
                elif j != i:
                    target[j] = entry * value
                    self._sources[j].add(i)
        for j in row:
            self._sources[j].remove(state)
        self._rows[state].clear()
        return _Pivot(state, weight, row, column)

    def solve(self, b: Array, *, transposed: bool = False, floor: float = 0.0) -> Scaled:
        columns = [self._substitute(column, transposed) for column in b.T.tolist()]
        return Scaled(np.array(columns, dtype=object).T)

    def _substitute(self, x: list[Any], transposed: bool) -> list[Any]:
        for block in reversed(self._blocks) if transposed else self._blocks:
            for state, _, row, column in block:
                if not transposed:
                    x[state] += sum(w * x[j] for j, w in self._onward[state].items())
                for j, share in (row if transposed else column).items():
                    x[j] += share * x[state]
            for state, weight, row, column in reversed(block):
                later = column if transposed else row
                x[state] = sum((share * x[j] for j, share in later.items()), x[state] / weight)
                if transposed:
                    for j, w in self._onward[state].items():
                        x[j] += w * x[state]
        return x
