"""Where play begins: one state, or a law over states."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass

import numpy as np

from markovgames.errors import InvalidChainError, brief
from markovgames.linalg.indices import mask_of
from markovgames.linalg.moves import SMALLEST_FLOAT
from markovgames.numbers.kinds import EXACT, FLOAT, LEAST_HELD, Array, ImpreciseError, Kind
from markovgames.numbers.parsing import exact_values
from markovgames.numbers.scaled import integers
from markovgames.values.distribution import Distribution, common_one
from markovgames.values.labels import Labels, Start, check_hashable


def read_law(start: Start) -> Distribution:
    """Read a `start` argument."""
    if isinstance(start, Distribution):
        return start
    if isinstance(start, Mapping) or (hasattr(start, "items") and start.__hash__ is None):
        try:
            return Distribution(start)
        except InvalidChainError as error:
            raise InvalidChainError(
                f"`start` is a mapping, so it is read as the chance of each state. {error}"
            ) from None
    if isinstance(start, Set | list) and not isinstance(start, frozenset):
        raise InvalidChainError(
            f"`start` is {brief(start)}, which is not hashable. For one state, use a tuple or a "
            "frozenset. For equally likely starts, use `die([...])`."
        )
    check_hashable(start, "The start")
    return Distribution._of({start: 1}, 1)


@dataclass(frozen=True, eq=False)
class StartLaw:
    """The numbers of the possible starting states, and their chances in `kind`."""

    kind: Kind
    states: Array
    chances: Array

    @staticmethod
    def of(law: Distribution, labels: Labels) -> StartLaw:
        """Number the states of `law`."""
        kind = law._kind
        states = np.array([labels.number(state) for state in law], dtype=np.int64)
        return StartLaw(kind, states, kind.array(list(law._weights.values())) / law._total)

    def to(self, kind: Kind) -> StartLaw:
        """Convert to the kind of a chain that users will hold."""
        if kind == self.kind:
            return self
        if kind != FLOAT:
            chances = kind.array(exact_values(self.chances))
            return StartLaw(kind, self.states, chances / chances.sum())
        chances = kind.array(self.chances)
        if chances.min() < LEAST_HELD:
            raise InvalidChainError(
                f"A starting chance is too small for a float: {brief(self.chances.min())}. "
                "Keep the chain in exact numbers."
            )
        return StartLaw(kind, self.states, chances)

    def mask(self, size: int) -> Array:
        """Return the mask of the possible starting states."""
        return mask_of(self.states, size)

    def vector(self, size: int, kind: Kind) -> Array:
        """Return the chance of each of `size` states."""
        vector = kind.full(size, 0)
        chances = kind.array(self.chances)
        vector[self.states] = chances if kind == EXACT else chances / chances.sum()
        if kind == FLOAT and chances.min() < SMALLEST_FLOAT:
            raise ImpreciseError
        return vector

    def renamed(self, places: Array) -> StartLaw:
        """Rename each state s to `places[s]`, adding up those that meet."""
        states, groups = np.unique(places[self.states], return_inverse=True)
        return StartLaw(self.kind, states, self.kind.sums(groups, self.chances, len(states)))

    def labelled(self, labels: Labels) -> Start:
        """Return the one starting state, or the law of several."""
        states = labels.at(self.states)
        if len(states) == 1:
            return states[0]
        if self.kind != EXACT:
            chances = self.chances.tolist()
            return Distribution._of(dict(zip(states, chances, strict=True)), common_one(chances))
        weights, total = integers(self.chances)
        return Distribution._of(dict(zip(states, map(int, weights), strict=True)), int(total))
