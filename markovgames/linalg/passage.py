"""Mean passage times between many pairs of states, for about the price of one inverse."""

import numpy as np

from markovgames.linalg.exact import SMALL
from markovgames.linalg.graph import Graph
from markovgames.linalg.laplacian import Laplacian
from markovgames.linalg.moves import Moves, mask_of, positions
from markovgames.linalg.sweep import sweep
from markovgames.linalg.system import System, balance, solver_for
from markovgames.numbers.kinds import EXACT, FLOAT, Array, ImpreciseError, Scaled
from markovgames.progress import Progress


def passage_times(moves: Moves, origins: Array, targets: Array) -> Scaled:
    """Return the mean times from `origins` to `targets`, with one scale for each column.

    Every state must be sure to reach every target.
    """
    few = 20 * len(targets) < len(moves)
    with Progress("Passage times", len(targets), "targets") as progress:
        if moves.kind == EXACT and len(moves) > 1 and (len(moves) <= SMALL or not few):
            return _from_inverse(moves, origins, targets)
        if moves.kind == FLOAT and not few:
            times = _by_halving(moves.dense(), np.ones(len(moves)), targets, progress, 0)
            if not times.max() < 1e280:  # past this, underflow could have mattered
                raise ImpreciseError
            return Scaled(times[origins], np.ones(len(targets)))
        ones, columns = moves.kind.full(len(moves), 1), []
        for target in targets:
            times_to = System(moves, ~mask_of([target], len(moves))).collect(ones)
            columns.append((times_to.values[origins], moves.kind.number(times_to.scale)))
            progress.reach(len(columns))
    values, scales = zip(*columns, strict=True)
    return Scaled(np.column_stack(values), np.array(scales))


def _from_inverse(moves: Moves, origins: Array, targets: Array) -> Scaled:
    """Use `M[i, j] = t[i] - t[j] + (N[j, j] - N[i, j]) / pi[j]`, in exact numbers only.

    `t` and `N` are the mean time and the visits before the first target is met.
    """
    size, count = len(moves), len(targets)
    others = np.flatnonzero(np.arange(size) != targets[0])
    totals = EXACT.array(moves.totals)
    b = EXACT.full((size, count), 0)
    b[targets, np.arange(count)] = totals[targets]
    b[:, 0] = totals
    found = solver_for(Laplacian.of(moves, others)).solve(b[others])
    visits = EXACT.full((size, count), 0)
    visits[others] = found.values
    times = visits[:, 0].copy()
    visits[:, 0] = EXACT.number(0)

    closed = np.flatnonzero(Graph.of(moves).recurrent)
    shares, (total,) = balance(moves.within(closed), np.zeros(len(closed), dtype=int))
    own = shares[positions(closed, size)[targets]]
    lag = visits[targets, np.arange(count)] - visits[origins]
    return Scaled((times[origins, None] - times[targets]) * own + lag * total, own * found.scale)


def _by_halving(
    weights: Array, costs: Array, targets: Array, progress: Progress, done: int
) -> Array:
    """Return the mean cost from every state to each target, without a subtraction.

    Watch the chain on half of the targets alone, solve that, and carry the result back.
    """
    size = len(weights)
    times = np.zeros((size, len(targets)))
    if size == 1:
        progress.reach(done + 1)
        return times
    middle = (len(targets) + 1) // 2 if 2 * len(targets) > size else len(targets)
    for first, last in (0, middle), (middle, len(targets)):
        if first == last:
            continue
        kept = targets[first:last]
        gone = np.flatnonzero(~mask_of(kept, size))
        order, k = np.concatenate([gone, kept]), len(gone)
        front = np.zeros((size, size + 1))
        front[:, :-1] = weights[order][:, order]
        sweep(front, k)
        spent = front[:, :k] @ costs[gone]
        watched = front[k:, k:-1], costs[kept] + spent[k:], np.arange(len(kept))
        times[kept, first:last] = inner = _by_halving(*watched, progress, done + first)
        times[gone, first:last] = spent[:k, None] + front[:k, k:-1] @ inner
    return times
