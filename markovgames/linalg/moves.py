"""A sparse transition matrix in any kind of number."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from markovgames.errors import TooLargeError
from markovgames.numbers.kinds import EXACT, FLOAT, Array, ImpreciseError, Kind, integers

MOST_DENSE_ENTRIES = 10**8
SMALLEST_FLOAT = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Moves:
    """Move `e` goes from `rows[e]` to `columns[e]` with chance `weights[e] / totals[rows[e]]`.

    Moves are sorted, distinct and never zero, and every state has one. Exact weights are integers
    (int64 if the totals fit) that add up to their row's total. Float totals are 1.
    """

    kind: Kind
    rows: Array
    columns: Array
    weights: Array
    totals: Array

    @staticmethod
    def merged(kind: Kind, rows: Array, columns: Array, weights: Array, totals: Array) -> Moves:
        """Sort the moves, and add up those that repeat."""
        order, firsts = group_moves(rows, columns, len(totals))
        kept = order[firsts]
        rows, weights = rows[kept], np.add.reduceat(weights[order], firsts)
        if kind == EXACT:
            divisors = np.gcd(np.gcd.reduceat(weights, row_starts(rows, len(totals))[:-1]), totals)
            weights, totals = narrowed(weights // divisors[rows], totals // divisors)
        return Moves(kind, rows, columns[kept], weights, totals)

    @staticmethod
    def from_chances(kind: Kind, rows: Array, columns: Array, chances: Array, size: int) -> Moves:
        """Build from chances of `kind`, in moves that are sorted and distinct."""
        if kind != EXACT:
            return Moves(kind, rows, columns, chances, kind.full(size, 1))
        parts = [integers(row) for row in np.split(chances, row_starts(rows, size)[1:-1])]
        totals = np.array([int(total) for _, total in parts], dtype=object)
        weights = np.array([int(w) for row, _ in parts for w in row], dtype=object)
        return Moves(kind, rows, columns, *narrowed(weights, totals))

    def __len__(self) -> int:
        return len(self.totals)

    def __reduce__(self) -> tuple[Any, ...]:
        return Moves, (self.kind, self.rows, self.columns, self.weights, self.totals)

    @cached_property
    def starts(self) -> Array:
        """Where each row's moves begin, and at the end their number."""
        return row_starts(self.rows, len(self))

    @cached_property
    def chances(self) -> Array:
        """The chance of each move."""
        if self.kind == FLOAT:
            return self.weights
        return self.kind.array(self.weights) / self.kind.array(self.totals)[self.rows]

    @cached_property
    def absorbing(self) -> Array:
        """The mask of the states that only lead to themselves."""
        return ~mask_of(self.rows[self.rows != self.columns], len(self))

    def rounded(self) -> Array:
        """Return the chance of each move as the nearest float."""
        if self.kind == EXACT:
            return np.asarray(self.weights / self.totals[self.rows], dtype=float)
        return FLOAT.array(self.chances)

    def to(self, kind: Kind) -> Moves:
        """Return the same moves in a higher or wider kind."""
        if kind == self.kind:
            return self
        if kind == FLOAT:
            chances = self.rounded()
            if chances.min() < SMALLEST_FLOAT:
                raise ImpreciseError
        else:
            weights = kind.array(self.weights)
            chances = weights / np.add.reduceat(weights, self.starts[:-1])[self.rows]
        return Moves.from_chances(kind, self.rows, self.columns, chances, len(self))

    def leaving(self, states: Array) -> tuple[Array, Array]:
        """Return the moves out of `states`, and for each the position of its state in `states`."""
        counts = self.starts[states + 1] - self.starts[states]
        owners = np.repeat(np.arange(len(states)), counts)
        offsets = self.starts[states] - (np.cumsum(counts) - counts)
        return np.arange(len(owners)) + offsets[owners], owners

    def regrouped(self, sources: Array, places: Array, fixed: Array | None = None) -> Moves:
        """Make a chain whose row i is row `sources[i]`, with each state s renamed `places[s]`.

        Further states follow those, and the j-th of them moves to `fixed[j]` for certain.
        """
        fixed = np.zeros(0, dtype=int) if fixed is None else fixed
        moves, rows = self.leaving(sources)
        ones = (
            np.ones(len(fixed), dtype=int) if self.kind == EXACT else self.kind.full(len(fixed), 1)
        )
        return Moves.merged(
            self.kind,
            np.concatenate([rows, len(sources) + np.arange(len(fixed))]),
            np.concatenate([places[self.columns[moves]], fixed]),
            np.concatenate([self.weights[moves], ones]),
            np.concatenate([self.totals[sources], ones]),
        )

    def within(self, states: Array) -> Moves:
        """Restrict the chain to `states`, which no move leaves."""
        if len(states) == len(self) and (np.diff(states) > 0).all():
            return self
        return self.regrouped(states, positions(states, len(self)))

    def into(self, targets: Array) -> Array:
        """Return each state's chance of moving into the mask `targets`."""
        hits = targets[self.columns]
        weights = self.kind.sums(self.rows[hits], self.kind.array(self.weights[hits]), len(self))
        return weights / self.kind.array(self.totals)

    def forward(self, vector: Array) -> Array:
        """Return `vector @ P`."""
        shares = vector / self.kind.array(self.totals)
        return self.kind.sums(self.columns, shares[self.rows] * self.weights, len(self))

    def backward(self, vector: Array) -> Array:
        """Return `P @ vector`."""
        sums = np.add.reduceat(vector[self.columns] * self.weights, self.starts[:-1])
        return sums / self.kind.array(self.totals)

    def sparse(self) -> Any:
        """Return a new scipy matrix of floats."""
        parts = self.rounded(), self.columns, self.starts
        return scipy.sparse.csr_array(parts, shape=(len(self), len(self)), copy=True)

    def dense(self) -> Array:
        """Return the matrix of chances."""
        check_dense(len(self), "The transition matrix")
        matrix = self.kind.full((len(self), len(self)), 0)
        matrix[self.rows, self.columns] = self.chances
        return matrix


def row_starts(rows: Array, size: int) -> Array:
    """Turn sorted row numbers into the index pointer of a compressed matrix."""
    starts = np.zeros(size + 1, dtype=np.int64)
    np.cumsum(np.bincount(rows, minlength=size), out=starts[1:])
    return starts


def positions(states: Array, size: int, otherwise: int = -1) -> Array:
    """Return, for each of `size` states, its position in `states`."""
    places = np.full(size, otherwise, dtype=np.int64)
    places[states] = np.arange(len(states))
    return places


def mask_of(states: Array | list[int], size: int) -> Array:
    """Return a mask that is true at `states`."""
    mask = np.zeros(size, dtype=bool)
    mask[states] = True
    return mask


def group_moves(rows: Array, columns: Array, size: int) -> tuple[Array, Array]:
    """Return the order that sorts the moves, and where in it each distinct move begins."""
    keys = rows * size + columns
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def narrowed(weights: Array, totals: Array) -> tuple[Array, Array]:
    """Store exact weights and totals as int64 if they fit."""
    dtype = np.int64 if totals.max() < 2**62 else object
    return weights.astype(dtype, copy=False), totals.astype(dtype, copy=False)


def check_dense(size: int, what: str, most: int = MOST_DENSE_ENTRIES, remedy: str = "") -> None:
    """Refuse a square matrix of more than `most` entries."""
    if size * size > most:
        raise TooLargeError(
            f"{what} of {size:,} states has {size * size:,} entries "
            f"({size * size * 8 / 1e9:,.1f} GB as floats), past the limit of {most:,}. "
            + (remedy or "Keep it sparse, with `to_scipy()`.")
        )
