"""The choice of method for exact numbers."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpz_mat

from markovgames.linalg.elimination import Elimination
from markovgames.linalg.laplacian import Solver
from markovgames.numbers.kinds import EXACT, Array, Scaled, integers

if TYPE_CHECKING:
    from markovgames.linalg.lifting import Lifting

SMALL = 200
"""Up to this many states, a dense solve takes less time than loading the compiled kernels."""

_DENSE_COLUMNS = 8  # states for each right-hand side, under which a dense solve wins
_SMALL_BLOCK = 12
_FEW_MOVES = 20_000
_FEW_BITS = 4_000


class ExactSolver(Solver):
    """Small systems go to FLINT, modest and nearly acyclic ones to substitution, the rest lift."""

    def solve(self, b: Array, *, transposed: bool = False, floor: float = 0.0) -> Scaled:
        size, columns = b.shape
        if self._nearly_acyclic:
            return self._elimination.solve(b, transposed=transposed)
        tops, bottom = integers(b)
        if size <= max(SMALL, _DENSE_COLUMNS * columns):
            matrix = self._dense.transpose() if transposed else self._dense
            x, scale = matrix.solve(fmpz_mat(size, columns, tops.ravel().tolist())).numer_denom()
            return Scaled(EXACT.array(x.entries()).reshape(b.shape), scale * bottom)
        lifting = self._lifting_transposed if transposed else self._lifting
        x, scale = lifting.solve(tops)
        return Scaled(EXACT.array(x), scale * bottom)

    def form(self, left: Array, b: Array, floor: float = 0.0) -> Any:
        if len(b) <= SMALL or self._nearly_acyclic:
            return super().form(left, b)
        (left_tops, left_bottom), (tops, bottom) = integers(left), integers(b)
        return self._lifting.form(left_tops, tops) / (left_bottom * bottom)

    @cached_property
    def _nearly_acyclic(self) -> bool:
        """Whether substitution is quick: few moves, small cycles, and short fractions."""
        matrix = self.matrix
        if len(matrix) <= 30 or len(matrix.weights) > _FEW_MOVES:
            return False
        if matrix.largest_block > _SMALL_BLOCK:
            return False
        depth = min(len(matrix), (matrix.graph.depth() + 1) * matrix.largest_block)
        return depth * int(matrix.diagonal.max()).bit_length() <= _FEW_BITS

    @cached_property
    def _elimination(self) -> Elimination:
        return Elimination(self.matrix)

    @cached_property
    def _dense(self) -> Any:
        matrix = self.matrix
        dense = np.diag(matrix.diagonal)
        dense[matrix.graph.rows, matrix.graph.columns] = -matrix.weights
        return fmpz_mat(dense.tolist())

    @cached_property
    def _lifting(self) -> "Lifting":
        from markovgames.linalg.lifting import Lifting

        return Lifting(self.matrix, transposed=False)

    @cached_property
    def _lifting_transposed(self) -> "Lifting":
        from markovgames.linalg.lifting import Lifting

        return Lifting(self.matrix, transposed=True)
