"""Bingo played with real cards and one cage. It shares nothing with the library."""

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
