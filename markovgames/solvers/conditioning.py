"""A chain given that it reaches a target: Doob's h-transform.

With h the chance of the event from each state, a move from a to b gets the chance
`P[a, b] h[b] / h[a]`.
"""

import numpy as np

from markovgames.chain.chain import Chain
from markovgames.chain.start import StartLaw
from markovgames.errors import InvalidChainError, TooLargeError, brief
from markovgames.linalg.graph import Graph
from markovgames.linalg.indices import positions
from markovgames.linalg.moves import SMALLEST_FLOAT, Moves
from markovgames.numbers.kinds import FLOAT, LEAST_HELD, Array, ImpreciseError
from markovgames.solvers.question import Question
from markovgames.solvers.reaching import Goal, chances_of
from markovgames.values.labels import Labels, Where


def condition(chain: Chain, to: Where, *, avoid: Where = None) -> Chain:
    """Return the chain of those games that reach `to` before `avoid`.

    It keeps the states from which `to` can be reached, and ends there. Its start is reweighted.

    Parameters
    ----------
    to
        A state; a set, list or range of states; or a predicate.
    avoid
        States that must not come first, in the same forms as `to`.

    Examples
    --------
    >>> from markovgames import Chain, absorption_time, die
    >>> rolls = Chain.from_rules(lambda _: die(6), start=0)
    >>> absorption_time(condition(rolls, 6, avoid={1, 3, 5})).mean()  # a six, with only even rolls
    3/2
    """
    question = Question(chain)
    goal = Goal(question, to, avoid)
    if not goal.possible[question.sources].any():
        before = "" if avoid is None else f" before {brief(avoid)}"
        raise InvalidChainError(
            f"From the start, {brief(chain.start)}, there is no way to reach {brief(to)}{before}, "
            "so there is nothing to condition on. Choose a target that can be reached."
        )
    states, original = np.flatnonzero(goal.possible), question.moves
    place = positions(states, len(chain))
    going_on = goal.possible & ~goal.targets
    kept = np.flatnonzero(going_on[original.rows] & goal.possible[original.columns])
    ends = place[goal.targets]
    rows = np.concatenate([place[original.rows[kept]], ends])
    order = np.argsort(rows, kind="stable")
    rows, columns = rows[order], np.concatenate([place[original.columns[kept]], ends])[order]
    starts = np.flatnonzero(question.sources & goal.possible)

    def work(moves: Moves, start: Array) -> tuple[Array, Array]:
        kind, h = moves.kind, chances_of(moves, goal.doubtful, goal.certain).values
        weights = moves.chances[kept] * h[moves.columns[kept]]
        weights = np.concatenate([weights, kind.full(len(ends), 1)])[order]
        opening = start[starts] * h[starts]
        if kind == FLOAT and min(weights.min(), opening.min()) < SMALLEST_FLOAT:
            raise ImpreciseError
        chances = weights / kind.sums(rows, weights, len(states))[rows]
        return question.kind.array(chances), question.kind.array(opening / opening.sum())

    kind, (chances, opening) = question.kind, question.run(work)
    if kind == FLOAT and min(chances.min(), opening.min()) < LEAST_HELD:
        raise TooLargeError(
            "Given this event, some move has a chance too small for a float. "
            "Use exact numbers: `chain.to_exact()`."
        )
    rewards = None
    if chain._rewards is not None:
        rewards = np.concatenate([chain._rewards[kept], kind.full(len(ends), 0)])[order]
    moves = Moves.from_chances(kind, Graph.of(rows, columns, len(states)), chances)
    start = StartLaw(kind, place[starts], opening)
    labels = Labels(question.labels.at(states), distinct=True)
    return Chain(labels, moves, start, goal.targets[states], rewards, chain._shared)
