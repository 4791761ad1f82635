"""How long a chain takes to forget where it began.

The distance at step t is the largest total variation, over the starts, between the distribution
then and the stationary one. It never grows, so the first step under a level is found by bisection.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from markovgames.chain.chain import Chain
from markovgames.errors import InvalidChainError, TooLargeError, brief
from markovgames.linalg.graph import Graph
from markovgames.linalg.moves import Moves, check_dense
from markovgames.linalg.powers import Powers
from markovgames.linalg.walk import growth
from markovgames.numbers.fraction import simplest_fraction
from markovgames.numbers.kinds import EXACT, FLOAT, Array, Kind, Number
from markovgames.numbers.parsing import parse
from markovgames.numbers.search import first_step
from markovgames.solvers.long_run import averages, only_class
from markovgames.solvers.question import Question

MOST_STATES = 5000
_MOST_WIDE_STATES = 300


def mixing_time(chain: Chain, epsilon: Any = Fraction(1, 4)) -> Number:
    """Return the fewest steps after which every start is within `epsilon` of stationary.

    Distance is total variation. A chain of period d stays at least 1 - 1/d away, so below that the
    answer is `inf`. Raises `NotUniqueError` if there are several closed classes.

    >>> from markovgames import Chain
    >>> mixing_time(Chain.from_matrix([["3/4", "1/4"], ["1/4", "3/4"]]), "1/16")
    3
    """
    question = Question(chain)
    given = parse(epsilon, lambda: "`epsilon`")
    if not 0 < given <= 1:
        raise InvalidChainError(f"`epsilon` is {brief(epsilon)}. Give one above 0 and at most 1.")
    level = simplest_fraction(given) if isinstance(given, float) else Fraction(given)
    graph = question.graph()
    closed = only_class(question, graph, "The mixing time")
    period = int(graph.periods()[graph.components[closed[0]]])
    if level < 1 - Fraction(1, period):
        return math.inf
    what = "The mixing time needs powers of the transition matrix. That"
    check_dense(len(chain), what, MOST_STATES**2, "Shrink the chain with `lump`.")
    if question.kind == FLOAT:
        level *= 1 + Fraction(1, 10**14)  # so that rounded input still lands on a round level
    distances: dict[Kind, _Distances] = {}

    def sides(step: int, kind: Kind) -> tuple[Any, Any]:
        if kind not in distances:
            distances[kind] = _Distances(question.moves.to(kind), graph)
        if step > 2**4000:
            raise TooLargeError(
                f"The distance only tends to {brief(epsilon)}, the least for a chain of period "
                f"{period}. Give a larger `epsilon`."
            )
        # A distance is a difference, so its rounding error is relative to 1 and not to itself.
        return kind.number(1 + level), 1 + distances[kind].at(step)

    return first_step(question.kind, sides)


class _Distances:
    def __init__(self, moves: Moves, graph: Graph) -> None:
        if moves.kind != FLOAT:
            what = "This distance is too close to `epsilon` for floats to decide, and the matrix"
            check_dense(len(moves), what, _MOST_WIDE_STATES**2, "Change `epsilon` slightly.")
        self._moves, self._powers = moves, Powers(moves)
        self._limit = averages(moves, moves.totals, graph, graph.recurrent).divided()
        self._recent: dict[int, Array] = {}

    def at(self, step: int) -> Any:
        kind, size = self._moves.kind, len(self._moves)
        if step == 0:
            return 1 - self._limit.min()
        if kind == EXACT and step * size**2 > 10**8 / (1 + growth(self._moves, np.arange(size))):
            raise TooLargeError(f"The exact matrix of {step:,} steps is too large.")
        # Bisection asks for a step that it has seen, plus one more binary digit.
        lowest = step & -step
        known = step - lowest if step - lowest in self._recent else lowest
        matrix = self._recent.get(known, self._powers.square(lowest.bit_length() - 1))
        self._recent = {known: matrix, step: self._powers.advance(matrix, step - known)}
        return abs(self._recent[step] / self._powers.unit - self._limit).sum(axis=1).max() / 2
