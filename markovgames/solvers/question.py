"""What every question begins with: a chain, a start, and the kind of number to answer in."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from markovgames.chain.chain import Chain, checked
from markovgames.chain.start import StartLaw, read_law
from markovgames.linalg.graph import Graph
from markovgames.linalg.moves import Moves
from markovgames.numbers.choice import highest, reliably
from markovgames.numbers.kinds import FLOAT, Array, Kind, Number
from markovgames.numbers.readout import Readout
from markovgames.numbers.scaled import Scaled
from markovgames.values.by_state import ByState
from markovgames.values.labels import Labels, Start

T = TypeVar("T")


class Question:
    """A chain and a start. Work is done by a function of the moves and the starting vector."""

    def __init__(self, chain: Chain, start: Start = None) -> None:
        self.labels, self.moves = checked(chain)._labels, chain._moves
        self.start = chain._start if start is None else StartLaw.of(read_law(start), self.labels)
        self.sources = self.start.mask(len(chain))
        self.kind = highest([self.moves.kind, self.start.kind])

    def graph(self, stop: Array | None = None) -> Graph:
        """Return the graph of the moves, where play stops at the mask `stop`."""
        return self.moves.graph if stop is None else self.moves.graph.stopped(stop)

    def run(self, work: Callable[[Moves, Array], T]) -> T:
        """Run `work` in the question's kind, or in a wider one if floats fall short."""

        def attempt(kind: Kind) -> T:
            return work(self.moves.to(kind), self.start.vector(len(self.moves), kind))

        return reliably(self.kind, attempt)

    def number(self, work: Callable[[Moves, Array], Any], *, chance: bool = False) -> Number:
        """Return the number that `work` finds. A `chance` is kept from rounding to over 1."""
        found = self.run(lambda moves, start: moves.kind.export(work(moves, start)))
        return min(found, 1.0) if chance and self.kind == FLOAT else found

    def by_state(
        self,
        work: Callable[[Moves, Array], Scaled],
        *,
        infinite: Array | None = None,
        labels: Labels | None = None,
        chances: bool = False,
    ) -> ByState:
        """Label the vector that `work` finds."""

        def read(moves: Moves, start: Array) -> Readout:
            found = work(moves, start)
            if chances and moves.kind == FLOAT:
                found = Scaled(np.minimum(found.divided(), 1.0))
            return Readout(moves.kind, found, infinite)

        return ByState(self.labels if labels is None else labels, self.run(read))
