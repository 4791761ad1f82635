"""Dense elimination without subtraction, blocked to run on matrix products.

A *front* is a matrix of the weights between m states, with one more column for their exits.
Sweeping its first k states turns `[[W11, W12], [W21, W22]]` into `[[N, N W12], [W21 N, S]]`, where
`N` is the inverse of their Laplacian and `S = W22 + W21 N W12` is the chain watched on the rest.
Each pivot is a sum of weights (Grassmann, Taksar and Heyman, 1985), so every entry keeps its
relative accuracy. The diagonal of the states not yet swept is ignored.
"""

import numpy as np

from markovgames.linalg.laplacian import Laplacian
from markovgames.numbers.kinds import Array
from markovgames.progress import Progress

_SCALAR = 24
_PANEL = 192


def sweep(front: Array, count: int) -> None:
    """Sweep the first `count` states of `front`, in place."""
    if len(front) <= _SCALAR:
        for j in range(count):
            column = front[:, j].copy()
            front[:, j] = 0
            front[j, j] = 1
            row = front[j] / front[j, j + 1 :].sum()
            front += column[:, None] * row
            front[j] = row
        return
    width = _PANEL if count > 2 * _PANEL else max(_SCALAR, (count + 1) // 2)
    if count < len(front) - 1:
        width = count
    for first in range(0, count, width):
        last = min(first + width, count)
        panel = slice(first, last)
        block = np.column_stack([front[panel, panel], front[panel, last:].sum(axis=1)])
        sweep(block, last - first)
        inverse, columns = block[:, :-1], front[:, panel].copy()
        rows = inverse @ front[panel]
        rows[:, panel] = inverse
        front[:, panel] = 0
        front += columns @ rows
        front[panel] = rows


class DenseFactors:
    """A Laplacian swept a panel at a time, each panel on the states that are left."""

    def __init__(self, matrix: Laplacian) -> None:
        size = len(matrix)
        self.row_updates = size * size
        self._front = np.zeros((size, size + 1))
        self._front[matrix.graph.rows, matrix.graph.columns] = matrix.weights
        self._front[:, -1] = matrix.exits
        self._panels = [(i, min(i + _PANEL, size)) for i in range(0, size, _PANEL)]
        with Progress("Eliminating", size, "states") as progress:
            for first, last in self._panels:
                sweep(self._front[first:, first:], last - first)
                progress.reach(last)

    def solve(self, b: Array, transposed: bool) -> Array:
        """Solve for each column of `b`."""
        front, x = self._front[:, :-1].T if transposed else self._front[:, :-1], b.copy()
        for first, last in self._panels:
            x[last:] += front[last:, first:last] @ x[first:last]
        for first, last in reversed(self._panels):
            x[first:last] = front[first:last, first:] @ x[first:]
        return x
