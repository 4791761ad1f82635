"""Bingo played with real cards and one cage. It shares nothing with the library."""

from itertools import pairwise

import numpy as np


def call_times(rng, games, balls):
    """Return the call on which each ball comes out, one row a game."""
    return rng.permuted(np.tile(np.arange(1, balls + 1, dtype=np.int8), (games, 1)), axis=1)


def cards75(rng, games, cards, free=True):
    """Return the call on which each cell is marked, by game, card, row and column."""
    columns = call_times(rng, games, 75).reshape(games, 1, 5, 15)
    dealt = rng.permuted(np.broadcast_to(columns, (games, cards, 5, 15)), axis=3)
    marked = dealt[..., :5].swapaxes(2, 3).copy()
    marked[:, :, 2, 2] *= not free
    return marked


def lines(marked):
    """Return the call that completes each row, each column and each diagonal."""
    diagonals = [np.diagonal(m, axis1=2, axis2=3).max(axis=2) for m in (marked, marked[..., ::-1])]
    return np.concatenate([marked.max(axis=3), marked.max(axis=2), np.stack(diagonals, 2)], axis=2)


def tickets90(rng, games, cards, printed=False):
    """Return the call that completes each row, by game, ticket and row.

    A printed ticket has one to three numbers from each of nine columns, and one a column in any
    row.
    """
    calls = call_times(rng, games, 90)[:, None, :]
    count = games * cards
    if not printed:
        numbers = call_times(rng, count, 90)[:, :15] - 1
    else:
        layouts = np.empty((0, 3, 5), dtype=np.int8)
        while len(layouts) < count:
            rows = (call_times(rng, 3 * count, 9)[:, :5] - 1).reshape(count, 3, 5)
            uses_all = np.bitwise_or.reduce(1 << rows.astype(int), axis=(1, 2)) == 511
            layouts = np.concatenate([layouts, rows[uses_all]])
        edges = [0, 9, 19, 29, 39, 49, 59, 69, 79, 90]
        picks = [a + call_times(rng, count, b - a)[:, :3] - 1 for a, b in pairwise(edges)]
        numbers = np.take_along_axis(np.stack(picks, axis=2), layouts[:count], axis=2)
    marked = np.take_along_axis(calls, numbers.reshape(games, cards, 15), axis=2)
    return marked.reshape(games, cards, 3, 5).max(axis=3)


def strips90(rng, games, strips):
    """The same for strips, each of which deals all 90 numbers out to six tickets."""
    calls = np.broadcast_to(call_times(rng, games, 90)[:, None, :], (games, strips, 90))
    return rng.permuted(calls, axis=2).reshape(games, 6 * strips, 3, 5).max(axis=3)
