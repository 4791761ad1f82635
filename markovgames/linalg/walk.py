"""A distribution as it moves through time: step by step, or by squaring where that is cheaper."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from flint import fmpz

from markovgames.errors import TooLargeError, brief
from markovgames.linalg.graph import Graph
from markovgames.linalg.moves import Moves
from markovgames.linalg.powers import Powers
from markovgames.numbers.kinds import EXACT, FLOAT, SYMBOLIC, USE_FLOATS, Array, Scaled, integers
from markovgames.progress import Progress

MOST_STEPS = 10**6
"""The most single steps. Past this, their rounding errors could add up to 1e-9."""

MOST_SECONDS = 600
"""The most work in one request, by the rough and fixed estimates in `Walk._costs`."""

_LONG_SECONDS = 60
_FADING_WORK = 2 * 10**9
_MOST_SQUARED = 5000  # states
_RUN = 8  # binary digits of a step that come from a table


class Walk:
    """The distribution `start` under `moves`. `read` gives its products with `columns`."""

    def __init__(self, moves: Moves, start: Array, columns: Array | None = None) -> None:
        self._moves, self._kind, self._start = moves, moves.kind, start
        self._columns = self._kind.full((len(moves), 0), 0) if columns is None else columns
        self._history: list[Array] = []  # what `read` gives at the first steps
        self._step, self._vectors = -1, self.vectors()
        self._current = Scaled(start)

    def __reduce__(self) -> tuple[Any, ...]:
        return Walk, (self._moves, self._start, self._columns)

    def vectors(self) -> Iterator[Scaled]:
        """Yield the distribution after 0, 1, 2, ... steps."""
        if self._kind == EXACT:
            yield from _exact_vectors(self._moves, self._start)
        forward = self._moves.sparse().T.tocsr().dot if self._kind == FLOAT else self._moves.forward
        vector = self._start
        while True:
            yield Scaled(vector)
            vector = forward(vector)

    def after(self, steps: int) -> Scaled:
        """Return the distribution after `steps`."""
        steps = self._clipped(steps)
        if self._prefers_squaring(steps, steps):
            start = self._start[None, :] * self._powers.unit
            return Scaled(self._powers.advance(start, steps)[0], self._powers.unit)
        self._go_to(steps)
        return self._current

    def through(self, steps: int) -> Scaled:
        """Return the sum of the distributions after 0 to `steps` steps."""
        moving = self._clipped(steps)
        if self._prefers_squaring(moving, moving):
            return Scaled(self._powers.accumulate(self._start, steps + 1))
        total, scale = self._kind.full(len(self._start), 0), 1
        with Progress("Stepping", moving) as progress:
            for step, vector in zip(range(moving + 1), self.vectors(), strict=False):
                repeats = steps - moving + 1 if step == moving else 1
                common = math.lcm(scale, int(vector.scale))
                total = total * (common // scale) + vector.values * (
                    repeats * common // vector.scale
                )
                scale = common
                progress.reach(step)
        return Scaled(total, scale)

    def read(self, steps: Array) -> Array:
        """Return one row for each of `steps`, which are sorted and distinct."""
        last = self._clipped(int(steps[-1]))
        if last < steps[-1]:
            clipped, back = np.unique(np.minimum(steps, last), return_inverse=True)
            return self.read(clipped)[back]
        early = steps[steps < len(self._history)]
        rows = [self._history[step] for step in early.tolist()]
        late = steps[len(early) :]
        if len(late):
            todo = last - self._step if late[0] >= self._step else last
            if self._prefers_squaring(last, todo, len(late)):
                return self._read_by_squaring(steps)
        for step in late.tolist():
            self._go_to(step)
            rows.append(self._reading())
        return np.array(rows)

    def _reading(self) -> Array:
        return Scaled(self._current.values @ self._columns, self._current.scale).divided()

    def _go_to(self, target: int) -> None:
        step, self._step = self._step, -2  # an interrupted generator cannot go on
        if not -1 <= step <= target:
            step, self._vectors = -1, self.vectors()
        kept = (MOST_STEPS + 1 if self._kind == FLOAT else 4096) if self._columns.size else 0
        with Progress("Stepping", target) as progress:
            while step < target:
                self._current, step = next(self._vectors), step + 1
                if len(self._history) == step < kept:
                    self._history.append(self._reading())
                progress.reach(step)
        self._step = step

    def _read_by_squaring(self, steps: Array) -> Array:
        powers = self._powers
        start, rows = self._start * powers.unit, []
        size = max(64, 2**23 // max(len(start), self._columns.shape[1] << _RUN))
        run = _RUN if self._kind == FLOAT and len(steps) > 2**_RUN else 0
        table = self._run_table if run else self._columns
        for first in range(0, len(steps), size):
            part = steps[first : first + size]
            heads, back = np.unique(part >> run << run, return_inverse=True)
            found = (powers.spread(start, heads) @ table).reshape(len(heads), 2**run, -1)
            rows.append(found[back, (part & (2**run - 1)).astype(int)] / powers.unit)
        return np.concatenate(rows)

    @cached_property
    def _run_table(self) -> Array:
        """The columns as seen 0, 1, ... steps ahead, side by side."""
        table = self._columns
        for level in range(_RUN):
            table = np.hstack([table, self._powers.square(level) @ table / self._powers.unit])
        return table

    @cached_property
    def _powers(self) -> Powers:
        return Powers(self._moves)

    @cached_property
    def _cycling(self) -> Array:
        """The states that lie on a cycle and are not absorbing."""
        graph = Graph.of(self._moves, stop=self._moves.absorbing)
        return np.unique(graph.rows[graph.inner])

    @cached_property
    def _settles(self) -> Any:
        """A step from which the distribution no longer changes, or infinity."""
        if len(self._cycling):
            return math.inf
        return Graph.of(self._moves).depth()

    @cached_property
    def _fades(self) -> Any:
        """An early step by which too little is moving for a float to show, or infinity."""
        moving = ~self._moves.absorbing
        if self._kind == FLOAT and not Graph.of(self._moves).recurrent[moving].any():
            most = min(MOST_STEPS // 4, _FADING_WORK // len(self._moves.rows))
            with Progress("Stepping", most) as progress:
                for step, vector in zip(range(most), self.vectors(), strict=False):
                    if step % 64 == 0 and vector.values[moving].sum() < 1e-315:
                        return step
                    progress.reach(step)
        return math.inf

    def _clipped(self, steps: int) -> int:
        """Return a step that is no later than `steps`, and has the same distribution."""
        steps = min(steps, self._settles)
        return (
            steps if min(self._costs(steps, steps, 1)) < _LONG_SECONDS else min(steps, self._fades)
        )

    def _costs(self, last: int, todo: int, reads: int) -> tuple[float, float]:
        """Estimate the seconds to reach step `last`: in `todo` single steps, and by squaring."""
        size, entries, levels = len(self._moves), len(self._moves.rows), last.bit_length()
        products = levels * size**3 + reads * min(levels, 2 + levels - reads.bit_length()) * size**2
        if self._kind == SYMBOLIC:
            return (1e-6 * entries * last**2 if last <= MOST_STEPS else math.inf), math.inf
        if self._kind == FLOAT:
            stepping = min(last, 10**18) * (8e-6 + 2e-9 * entries)
            squaring = 1e-5 * levels + 5e-11 * products
        else:
            words = getattr(self._kind, "digits", 0) / 19 + 1
            if self._kind == EXACT:
                rate = growth(self._moves, self._cycling)
                words += min(last, 10**18) * rate / 64
            stepping = min(todo, 10**18) * (3e-5 + entries * (2e-7 + 2e-9 * words))
            squaring = 1e-4 * levels + products * (1.5e-7 if self._kind.epsilon else 1e-8)
            squaring += (size**3 + (30 * size + reads * 30) * size) * 1e-8 * words**1.3
        return (
            stepping if last <= MOST_STEPS else math.inf,
            squaring if size <= _MOST_SQUARED else math.inf,
        )

    def _prefers_squaring(self, last: int, todo: int, reads: int = 1) -> bool:
        stepping, squaring = self._costs(last, todo, reads)
        if min(stepping, squaring) > MOST_SECONDS:
            remedy = {
                EXACT: f"its fractions are too long. {USE_FLOATS}",
                SYMBOLIC: "its formulas are too long. Give a symbol for the step, or use `subs`.",
            }.get(
                self._kind,
                "the chain is too large to square and the steps too many to take one by one. "
                "Ask for fewer steps, or shrink the chain with `lump` or `canonical`.",
            )
            raise TooLargeError(f"Step {brief(last)} is out of reach: {remedy}")
        return squaring < stepping


def growth(moves: Moves, states: Array) -> float:
    """Return the most bits that one step from among `states` adds to an exact denominator."""
    return math.log2(math.lcm(*np.unique(moves.totals[states]).tolist()))


def _exact_vectors(moves: Moves, start: Array) -> Iterator[Scaled]:
    """Step on integers over a common denominator, through the states that hold any chance."""
    vector, scale = integers(start)
    weights = moves.weights.astype(object)
    for step in count():
        active = np.flatnonzero(vector)
        if step % 8 == 0:
            divisor = scale
            for value in vector[active]:
                if divisor == 1:
                    break
                divisor = divisor.gcd(value)
            vector, scale = vector // divisor, scale // divisor
        yield Scaled(EXACT.array(vector), scale)
        totals = moves.totals[active].astype(object)
        common = math.lcm(*set(totals))
        leaving, owners = moves.leaving(active)
        flows = (vector[active] * (common // totals))[owners] * weights[leaving]
        vector, scale = np.full(len(vector), fmpz(0), dtype=object), scale * common
        np.add.at(vector, moves.columns[leaving], flows)
