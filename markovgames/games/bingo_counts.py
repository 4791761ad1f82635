"""Counting the ways in which the balls called so far leave a 75-ball card without a win.

Given how many balls of each column have been called, cards are independent. So all that the room
needs is one card's chance not to have won, for each of the 16**5 lists of those counts.
"""

import math
from dataclasses import dataclass

import numpy as np
from flint import fmpz

from markovgames.games.bingo_patterns import CENTRE, SIDE, Ways
from markovgames.numbers.kinds import Array

BALLS_A_COLUMN = 15
BALLS = SIDE * BALLS_A_COLUMN

_CHOOSE = [math.comb(BALLS_A_COLUMN, called) for called in range(BALLS_A_COLUMN + 1)]
_COMMON = math.lcm(*_CHOOSE)
DENOMINATOR = _COMMON**SIDE


def losing_marks(ways: Ways, free: bool) -> Array:
    """Count the sets of marked cells that hold no way to win, by their size in each column."""
    columns = [
        [(r, c) for r in range(SIDE) if not (free and (r, c) == CENTRE)] for c in range(SIDE)
    ]
    halves = [_half(ways, part) for part in (columns[:2], columns[2:])]
    (left, left_sizes), (right, right_sizes) = halves
    # A set wins if both of its halves are complete for one and the same way.
    counts: Array = left_sizes.T @ (left @ right.T == 0).astype(np.float32) @ right_sizes
    return counts.astype(np.uint64).reshape([len(column) + 1 for column in columns])


def _half(ways: Ways, columns: list[list[tuple[int, int]]]) -> tuple[Array, Array]:
    """Group the subsets of these columns by the ways that they complete; count each by sizes."""
    cells = [cell for column in columns for cell in column]
    subsets = np.arange(2 ** len(cells), dtype=np.uint16)
    needs = [sum(1 << bit for bit, cell in enumerate(cells) if cell in way) for way in ways]
    complete = np.packbits(~subsets[:, None] & np.array(needs, dtype=np.uint16) == 0, axis=1)
    keys = np.ascontiguousarray(complete).view(f"V{complete.shape[1]}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    sizes, shift, shape = np.zeros(len(subsets), dtype=int), 0, 1
    for column in columns:
        marks = np.bitwise_count((subsets >> shift) % 2 ** len(column))
        sizes, shift, shape = (
            sizes * (len(column) + 1) + marks,
            shift + len(column),
            shape * (len(column) + 1),
        )
    table = np.zeros((len(firsts), shape), dtype=np.float32)  # exact up to 2**24
    np.add.at(table, (groups, sizes), 1)
    return np.unpackbits(complete[firsts], axis=1).astype(np.float32), table


@dataclass(frozen=True)
class CallTable:
    """The lists of counts by column, sorted by the number of calls. Those alike are merged.

    Of the `draws` sets of balls that have one such list, `losing` leave a given card without a win,
    and the entry stands for `copies` lists.
    """

    calls: Array
    draws: Array
    losing: Array
    copies: Array

    @staticmethod
    def of(marks: Array) -> "CallTable":
        """Spread the result of `losing_marks` over the balls that are not on the card."""
        losing = marks
        draws: Array = np.ones((), np.uint64)
        calls: Array = np.zeros((), np.uint8)
        for cells in (size - 1 for size in marks.shape):
            counts = range(BALLS_A_COLUMN + 1)
            spare = [
                [math.comb(BALLS_A_COLUMN - cells, n - m) if n >= m else 0 for n in counts]
                for m in range(cells + 1)
            ]
            losing = np.tensordot(
                losing, np.array(spare, np.uint64), (0, 0)
            )  # under 6435**5 < 2**64
            draws = np.multiply.outer(draws, np.array(_CHOOSE, np.uint64))
            calls = np.add.outer(calls, np.array(counts, np.uint8))
        parts = [part.ravel() for part in (calls, draws, losing)]
        order = np.argsort(parts[2] + parts[1] * np.uint64(0x9E3779B97F4A7C15))  # twins meet
        order = order[np.argsort(parts[0][order], kind="stable")]
        parts = [part[order] for part in parts]
        firsts = np.flatnonzero(
            np.r_[True, np.any([part[1:] != part[:-1] for part in parts], axis=0)]
        )
        calls, draws, losing = (part[firsts] for part in parts)
        return CallTable(calls.astype(int), draws, losing, np.diff(firsts, append=len(order)))

    def winning_calls(self) -> Array:
        """Return the mask of the numbers of calls on which a card can win."""
        calls = np.arange(BALLS + 1)
        last = self.calls[self.losing > 0].max(initial=-1) + 1
        possible: Array = (self.calls[self.losing < self.draws].min() <= calls) & (calls <= last)
        return possible

    def exact_survival(self, cards: int) -> list[int]:
        """Return P(no win after k calls), times `C(75, k) * DENOMINATOR**(cards - 1)`."""
        live = self.losing > 0
        calls, draws, losing, copies = (
            part[live] for part in (self.calls, self.draws, self.losing, self.copies)
        )
        # Entries with the same number of draws share a denominator, so add those up first.
        sums: dict[tuple[int, int], int] = {}
        keys = zip(calls.tolist(), draws.tolist(), strict=True)
        for key, lose, count in zip(keys, losing.tolist(), copies.tolist(), strict=True):
            sums[key] = sums.get(key, 0) + count * (lose if cards < 16 else fmpz(lose)) ** cards
        totals = [0] * (BALLS + 1)
        for (called, ways), total in sums.items():
            totals[called] += total * fmpz(DENOMINATOR // ways) ** (cards - 1)
        return [int(total) for total in totals]

    def float_chances(self, cards: int) -> tuple[Array, Array]:
        """Return P(no win) and P(a win) after each number of calls, each to its own accuracy."""
        lose, win = self.losing / self.draws, (self.draws - self.losing) / self.draws
        with np.errstate(divide="ignore"):
            logs = float(cards) * np.where(win < 0.5, np.log1p(-win), np.log(lose))
        weights = self.draws.astype(float) * self.copies
        firsts = np.searchsorted(self.calls, np.arange(BALLS + 1))
        none, some = (np.add.reduceat(weights * p, firsts) for p in (np.exp(logs), -np.expm1(logs)))
        return none / (none + some), some / (none + some)
