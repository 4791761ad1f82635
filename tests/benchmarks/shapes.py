"""Chains as plain Python data: `{state: {next: chance}}` on 0..n, where n absorbs."""

import random
from collections import Counter
from fractions import Fraction


def _rolled(faces_by_state):
    rows = [*faces_by_state, [len(faces_by_state)]]
    return {
        state: {target: Fraction(count, len(faces)) for target, count in Counter(faces).items()}
        for state, faces in enumerate(rows)
    }


def tangle(size, seed=1):
    """A d6 over random successors. One face of each state lies on a cycle through them all."""
    rng = random.Random(seed)
    cycle = rng.sample(range(size), size)
    following = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
    faces = [[following[s], *(rng.randrange(size) for _ in range(5))] for s in range(size)]
    for state in rng.sample(range(size), size // 20):
        faces[state][-1] = size
    return _rolled(faces)


def board(size, seed=1):
    """A d6 along a board on which a fifth of the squares jump up to 30 either way."""
    rng = random.Random(seed)
    jumps = {s: s + rng.randint(-30, 30) for s in rng.sample(range(1, size), size // 5)}
    return _rolled(
        [
            [min(size, max(0, jumps.get(square + roll, square + roll))) for roll in range(1, 7)]
            for square in range(size)
        ]
    )
