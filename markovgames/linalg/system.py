"""Totals and visits up to the moment when play leaves a set of states."""

from functools import cached_property
from typing import Any

import numpy as np

from markovgames.linalg.elimination import Elimination
from markovgames.linalg.exact import ExactSolver
from markovgames.linalg.floating import FloatSolver
from markovgames.linalg.graph import Graph
from markovgames.linalg.indices import mask_of
from markovgames.linalg.laplacian import Laplacian, Solver
from markovgames.linalg.moves import Moves
from markovgames.linalg.polynomials import variable
from markovgames.numbers.kinds import EXACT, FLOAT, NEGLIGIBLE, SYMBOLIC, Array, Kind
from markovgames.numbers.scaled import Scaled

_SOLVERS: dict[Kind, type[Solver]] = {EXACT: ExactSolver, FLOAT: FloatSolver}


class System:
    """The states in the mask `inside`, which play must be sure to leave.

    Vectors, given and returned, run over all the states of `moves`; results are 0 outside.
    Entries below `floor` need not keep their relative accuracy.
    """

    def __init__(self, moves: Moves, inside: Array) -> None:
        self._moves = moves
        self._inside, self._states = inside, np.flatnonzero(inside)
        self._totals = moves.kind.array(moves.totals[self._states])

    @cached_property
    def _solver(self) -> Solver:
        """State elimination serves any kind that has no method of its own."""
        return _SOLVERS.get(self._moves.kind, Elimination)(Laplacian.of(self._moves, self._inside))

    def collect(self, gains: Array, floor: float = 0.0) -> Scaled:
        """From each state, the expected sum of `gains` over the steps taken from inside."""
        result = self._moves.kind.full(len(self._moves), 0)
        if not len(self._states):
            return Scaled(result)
        x = self._solver.solve((gains[self._states] * self._totals)[:, None], floor=floor)
        result[self._states] = x.values[:, 0]
        return Scaled(result, x.scale)

    def collect_from(self, start: Array, gains: Array, floor: float = 0.0) -> Any:
        """Return `start @ collect(gains)`, which takes less work than the whole vector."""
        if not len(self._states):
            return self._moves.kind.number(0)
        return self._solver.form(start[self._states], gains[self._states] * self._totals, floor)

    def visits(self, start: Array, floor: float = 0.0) -> Scaled:
        """The expected number of visits to each state inside."""
        result = self._moves.kind.full(len(self._moves), 0)
        if not len(self._states):
            return Scaled(result)
        y = self._solver.solve(start[self._states, None], transposed=True, floor=floor)
        result[self._states] = y.values[:, 0] * self._totals
        return Scaled(result, y.scale)

    def arrivals(self, start: Array, floor: float = 0.0) -> Scaled:
        """The chance of each state to be the first that play meets outside."""
        visits = self.visits(start, floor / 100)
        result = start * visits.scale + self._moves.forward(visits.values)
        result[self._states] = self._moves.kind.number(0)
        return Scaled(result, visits.scale)


def balance(moves: Moves, groups: Array, floor: float = NEGLIGIBLE) -> tuple[Array, Array]:
    """Return stationary weights for a chain made of closed classes, and their sum in each class.

    `groups` numbers the classes. The weights are the visits between two visits to one state of the
    class, its pin.
    """
    kind, size = moves.kind, len(moves)
    order = np.lexsort((-_busyness(moves), groups)) if kind == FLOAT else np.argsort(groups)
    pins = order[np.unique(groups[order], return_index=True)[1]]
    leaving, owners = moves.graph.leaving(pins)
    after_pins = kind.full(size, 0)
    chances = kind.array(moves.weights[leaving]) / kind.array(moves.totals[pins[owners]])
    after_pins[moves.columns[leaving]] = chances
    visits = System(moves, ~mask_of(pins, size)).visits(after_pins, floor)
    visits.values[pins] = kind.number(visits.scale)
    return visits.values, kind.sums(groups, visits.values, len(pins))


def _busyness(moves: Moves) -> Array:
    """Guess how likely each state is. Pinning a very unlikely one would overflow the visits."""
    matrix, mass = moves.sparse().T, np.ones(len(moves))
    for _ in range(max(1, min(8, 200 * len(moves) // len(moves.columns)))):
        mass += matrix @ mass
    return mass


def discounted(moves: Moves, inside: Array) -> System:
    """Return the system, on one more state, in which the k-th step counts `z**k`.

    Each step goes on with chance z, and otherwise to the extra state.
    """
    moves, size, z = moves.to(SYMBOLIC), len(moves), variable()
    ends = moves.graph.starts[1:]
    starts = np.append(moves.graph.starts + np.arange(size + 1), ends[-1] + size + 1)
    columns = np.append(np.insert(moves.columns, ends, size), size)
    chances = np.append(np.insert(moves.chances * z, ends, 1 - z), SYMBOLIC.full(1, 1))
    stopped = Moves.from_chances(SYMBOLIC, Graph(starts, columns), chances)
    return System(stopped, np.append(inside, False))
