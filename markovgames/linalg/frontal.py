"""Sparse elimination in floats, without subtraction: the multifrontal form of `sweep`.

States that are eliminated together, with the later states that they touch, make a small dense
front. Sweeping it leaves a block of weights for its parent front to add in. Each strongly connected
part is factored by itself, with the moves out of it counted as exits.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from markovgames.linalg.compiled import kernel
from markovgames.linalg.laplacian import Laplacian
from markovgames.linalg.moves import positions
from markovgames.linalg.sweep import sweep
from markovgames.numbers.kinds import Array
from markovgames.progress import Progress

_BLAS_WORK = 300_000  # updates in one front, above which matrix products win


class _Fronts(NamedTuple):
    first: Array  # the first pivot of each front, and at the end the number of states
    children: Array  # how many blocks it takes from the stack
    state_starts: Array
    states: Array  # its pivots, then the later states that they touch
    value_starts: Array
    values: Array  # [N, N W12] by rows, then W21 N by columns


class SparseFactors:
    """The factors of a Laplacian, given its `neighbours` and an `elimination_order`."""

    def __init__(self, matrix: Laplacian, starts: Array, adjacent: Array, order: Array) -> None:
        graph, size = matrix.graph, len(matrix)
        order = order[np.argsort(graph.components[order], kind="stable")]
        parent = _tree(starts, adjacent, order, positions(order, size))
        self._order = order = order[_postorder(parent)]
        self._place = place = positions(order, size)
        parent = _tree(starts, adjacent, order, place)
        later = _count_later(starts, adjacent, order, place, parent)

        joins = (parent[:-1] == np.arange(1, size)) & (later[:-1] == later[1:] + 1)
        first = np.flatnonzero(np.r_[True, ~joins, True])
        pivots, rest, above = np.diff(first), later[first[1:] - 1], parent[first[1:] - 1]
        above = np.searchsorted(first, above[above >= 0], side="right") - 1
        state_starts = np.r_[0, np.cumsum(pivots + rest)]
        value_starts = np.r_[0, np.cumsum(pivots * (pivots + 2 * rest))]
        self._fronts = _Fronts(
            *(first, np.bincount(above, minlength=len(pivots))),
            *(state_starts, np.empty(state_starts[-1], np.uint32)),
            *(value_starts, np.empty(value_starts[-1])),
        )
        self._block_starts = np.r_[0, np.flatnonzero(rest == 0) + 1]
        self.row_updates = int((pivots + rest).max()) ** 2

        def part(kept: Array) -> scipy.sparse.csr_array:
            where = place[graph.rows[kept]], place[graph.columns[kept]]
            return scipy.sparse.csr_array((matrix.weights[kept], where), shape=(size, size))

        inner, self._between = part(graph.inner), part(~graph.inner)
        self._factor(inner, matrix.exits[order] + self._between.sum(axis=1), pivots, rest)

    def _factor(
        self, inner: scipy.sparse.csr_array, exits: Array, pivots: Array, rest: Array
    ) -> None:
        fronts, sizes = self._fronts, pivots + rest
        source = _rows(inner), _rows(inner.T.tocsr()), exits
        stack = np.empty(_stack_size(fronts.children, rest))
        stacked = np.zeros((2, len(pivots) + 2), np.int64)
        space = np.empty(sizes.max() * (sizes.max() + 1))
        local = np.zeros(len(exits), np.int64)
        arguments = fronts, source, stack, stacked, space, local
        large = np.flatnonzero(pivots * sizes * sizes > _BLAS_WORK).tolist()
        begin = 0
        with Progress("Eliminating", len(fronts.values), "entries") as progress:
            for f in large:
                _run(*arguments, begin, f, begin > 0)
                sweep(space[: sizes[f] * (sizes[f] + 1)].reshape(sizes[f], -1), pivots[f])
                begin = f + 1
                progress.reach(fronts.value_starts[begin])
        _run(*arguments, begin, len(pivots), begin > 0)

    def solve(self, b: Array, transposed: bool) -> Array:
        """Solve for each column of `b`."""
        x = np.ascontiguousarray(b[self._order].T)
        between = _rows(self._between.T.tocsr() if transposed else self._between)
        for column in x:
            _substitute(self._fronts, self._block_starts, between, column, transposed)
        return x.T[self._place]


def _rows(matrix: scipy.sparse.csr_array) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@kernel
def _tree(starts: Array, adjacent: Array, order: Array, place: Array) -> Array:
    """Return each pivot's parent: the first later pivot that it touches, or -1."""
    parent, ancestor = np.empty_like(order), np.empty_like(order)
    for k in range(len(order)):
        parent[k] = ancestor[k] = -1
        for t in range(starts[order[k]], starts[order[k] + 1]):
            i = place[adjacent[t]]
            while 0 <= i < k:
                following, ancestor[i] = ancestor[i], k
                if following < 0:
                    parent[i] = k
                i = following
    return parent


@kernel
def _postorder(parent: Array) -> Array:
    """Order a forest so that each subtree is contiguous, and the trees stay in order."""
    room, order = np.empty_like(parent), np.empty_like(parent)
    for k in range(len(parent)):
        room[k] = 1
    for k in range(len(parent)):
        if parent[k] >= 0:
            room[parent[k]] += room[k]
    free = len(parent)
    for k in range(len(parent) - 1, -1, -1):  # room[k] turns from a size into a last free slot
        if parent[k] < 0:
            end, free = free, free - room[k]
        else:
            end = room[parent[k]]
            room[parent[k]] -= room[k]
        order[end - 1], room[k] = k, end - 1
    return order


@kernel
def _count_later(
    starts: Array, adjacent: Array, order: Array, place: Array, parent: Array
) -> Array:
    """Count the later pivots that each pivot touches when its turn comes."""
    later, seen = np.empty_like(order), np.empty_like(order)
    for k in range(len(order)):
        later[k], seen[k] = 0, k
        for t in range(starts[order[k]], starts[order[k] + 1]):
            i = place[adjacent[t]]
            while i < k and seen[i] != k:
                later[i] += 1
                seen[i] = k
                i = parent[i]
    return later


@kernel
def _stack_size(children: Array, rest: Array) -> int:
    ends = np.empty(len(rest) + 1, np.int64)
    ends[0] = depth = most = 0
    for f in range(len(rest)):
        depth += 1 - children[f]
        ends[depth] = ends[depth - 1] + rest[f] * (rest[f] + 1)
        most = max(most, ends[depth])
    return most


@kernel
def _run(
    fronts: _Fronts,
    source: tuple[tuple[Array, Array, Array], tuple[Array, Array, Array], Array],
    stack: Array,
    stacked: Array,
    space: Array,
    local: Array,
    begin: int,
    end: int,
    resume: bool,
) -> None:
    """Factor the fronts from `begin` up to `end`, and leave front `end` in `space`, unswept.

    With `resume`, `space` holds the front before `begin`, swept. Row 0 of `stacked` lists the
    fronts whose blocks are on the stack, row 1 where each ends; its last entry is the depth.
    """
    for f in range(begin - resume, min(end + 1, len(fronts.children))):
        k = fronts.first[f + 1] - fronts.first[f]
        m = fronts.state_starts[f + 1] - fronts.state_starts[f]
        front = space[: m * (m + 1)].reshape(m, m + 1)
        if f >= begin:
            _assemble(fronts, source, stack, stacked, front, local, f)
            if f == end:
                return
            _sweep_small(front, k)
        at = fronts.value_starts[f]
        for i in range(k):
            for j in range(m):
                fronts.values[at + i * m + j] = front[i, j]
            for j in range(m - k):
                fronts.values[at + k * m + i * (m - k) + j] = front[k + j, i]
        depth = stacked[0, -1] = stacked[0, -1] + 1
        at = stacked[1, depth - 1]
        for i in range(k, m):
            row, block = front[i, k:], stack[at:]
            for j in range(len(row)):
                block[j] = row[j]
            at += len(row)
        stacked[0, depth], stacked[1, depth] = f, at


@kernel
def _assemble(
    fronts: _Fronts,
    source: tuple[tuple[Array, Array, Array], tuple[Array, Array, Array], Array],
    stack: Array,
    stacked: Array,
    front: Array,
    local: Array,
    f: int,
) -> None:
    """Add up the pivots' own moves and the children's blocks, listing the states on the way."""
    first, last, m = fronts.first[f], fronts.first[f + 1], len(front)
    states = fronts.states[fronts.state_starts[f] : fronts.state_starts[f + 1]]
    for i in range(m):
        for j in range(m + 1):
            front[i, j] = 0.0
    for i in range(first, last):
        states[i - first], local[i] = i, i - first
        front[i - first, m] = source[2][i]
    listed = last - first
    for side in range(2):
        starts, columns, values = source[0] if side == 0 else source[1]
        for i in range(first, last):
            for t in range(starts[i], starts[i + 1]):
                j = columns[t]
                if j > i:
                    if local[j] >= listed or states[local[j]] != j:
                        states[listed], local[j] = j, listed
                        listed += 1
                    if side == 0:
                        front[i - first, local[j]] += values[t]
                    else:
                        front[local[j], i - first] += values[t]
    for _ in range(fronts.children[f]):
        depth = stacked[0, -1] = stacked[0, -1] - 1
        child, at = stacked[0, depth + 1], stacked[1, depth]
        begin = fronts.state_starts[child] + fronts.first[child + 1] - fronts.first[child]
        theirs = fronts.states[begin : fronts.state_starts[child + 1]]
        for j in theirs:
            if local[j] >= listed or states[local[j]] != j:
                states[listed], local[j] = j, listed
                listed += 1
        for i in theirs:
            row, block = front[local[i]], stack[at:]
            for t in range(len(theirs)):
                row[np.uint64(local[theirs[t]])] += block[t]
            row[m] += block[len(theirs)]
            at += len(theirs) + 1


@kernel
def _sweep_small(front: Array, count: int) -> None:
    m, width = front.shape
    for j in range(count):
        pivot = 0.0
        for t in range(j + 1, width):
            pivot += front[j, t]
        front[j, j] = 1.0
        for t in range(width):
            front[j, t] /= pivot
        for i in range(m):
            weight = front[i, j]
            if i != j and weight != 0.0:
                front[i, j] = 0.0
                for t in range(width):
                    front[i, t] += weight * front[j, t]


@kernel
def _substitute(
    fronts: _Fronts,
    block_starts: Array,
    between: tuple[Array, Array, Array],
    x: Array,
    transposed: bool,
) -> None:
    starts, columns, weights = between
    first, states, values = fronts.first, fronts.states, fronts.values
    own, blocks = np.empty_like(x), len(block_starts) - 1
    for turn in range(blocks):
        block = blocks - 1 - turn if transposed else turn
        begin, end = block_starts[block], block_starts[block + 1]
        for i in range(first[begin], first[end]):
            for t in range(starts[i], starts[i + 1]):
                x[i] += weights[t] * x[columns[t]]
        for visit in range(2 * (end - begin)):  # up the tree, then down it
            upward = visit < end - begin
            f = begin + visit if upward else 2 * end - begin - 1 - visit
            k, listed, at = first[f + 1] - first[f], fronts.state_starts[f], fronts.value_starts[f]
            m = fronts.state_starts[f + 1] - listed
            for i in range(k):
                edge = at + i * m + k if upward == transposed else at + k * m + i * (m - k)
                if upward:
                    entry = own[first[f] + i] = x[first[f] + i]
                    for j in range(m - k):
                        x[states[listed + k + j]] += values[edge + j] * entry
                    continue
                total = 0.0
                for j in range(k):
                    total += (
                        values[at + (j * m + i if transposed else i * m + j)] * own[first[f] + j]
                    )
                for j in range(m - k):
                    total += values[edge + j] * x[states[listed + k + j]]
                x[first[f] + i] = total
