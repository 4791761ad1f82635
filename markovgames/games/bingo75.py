"""75-ball bingo: a 5 by 5 card, with column c holding five of the numbers 15c + 1 to 15c + 15."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np

from markovgames.errors import TooLargeError
from markovgames.games.bingo_counts import BALLS, DENOMINATOR, CallTable, losing_marks
from markovgames.games.bingo_patterns import read_pattern
from markovgames.numbers.kinds import EXACT, chosen_kind
from markovgames.numbers.parsing import whole_number
from markovgames.values.random_time import RandomTime

EXACT_CARDS = 20
"""By default, answers are exact for up to this many cards."""

MOST_EXACT_CARDS = 500
MOST_CARDS = 10**12

_ONE_CALLER = (
    "Bingo cards all hear the same caller, so they tend to win together. "
    "Ask for the whole room with `Bingo75(...).calls(cards=n)`."
)


class Bingo75:
    """A room of cards that are drawn independently, and all hear the same calls.

    Parameters
    ----------
    pattern
        A name ("line", "corners", "x" or "blackout"), or a list of sets of `(row, column)` cells,
        from 0, any one of which wins.
    free
        Whether the centre is marked from the start.

    Examples
    --------
    >>> Bingo75().calls().mean()
    8491934/205275
    >>> round(Bingo75().calls(cards=100).mean(), 4)
    16.1519
    """

    def __init__(
        self, pattern: str | Iterable[Iterable[tuple[int, int]]] = "line", *, free: bool = True
    ) -> None:
        self._ways, self._free = read_pattern(pattern), bool(free)
        self._name = repr(pattern) if isinstance(pattern, str) else f"<{len(self._ways)} ways>"

    def __repr__(self) -> str:
        return f"Bingo75({self._name}, free={self._free})"

    @cached_property
    def _table(self) -> CallTable:
        return CallTable.of(losing_marks(self._ways, self._free))

    def calls(self, cards: int = 1, *, exact: bool | None = None) -> RandomTime:
        """Return the number of calls until one of `cards` cards wins.

        With `exact=None` the answer is in fractions for up to 20 cards, and in floats for more.
        True insists on fractions, for up to 500 cards, and False gives floats.
        """
        cards = whole_number(cards, "cards", least=1)
        if cards > MOST_CARDS:
            raise TooLargeError(f"A room may have {MOST_CARDS:,} cards. Give fewer.")

        def affordable(insisting: bool) -> bool:
            return cards <= (MOST_EXACT_CARDS if insisting else EXACT_CARDS)

        if chosen_kind(EXACT, exact, affordable, f"{cards:,} cards") == EXACT:
            scale, tops = DENOMINATOR ** (cards - 1), self._table.exact_survival(cards)
            left = [Fraction(top, scale * math.comb(BALLS, k)) for k, top in enumerate(tops)]
            return RandomTime.from_pmf(
                [a - b for a, b in pairwise([Fraction(1), *left])], shared=_ONE_CALLER
            )
        none, some = self._table.float_chances(cards)
        chances = np.where(some < 0.5, np.diff(some, prepend=0), -np.diff(none, prepend=1))
        # A call that can be the winning one keeps a chance above 0, however small.
        chances = np.where(self._table.winning_calls(), np.maximum(chances, math.ulp(0)), 0)
        return RandomTime.from_pmf(chances.tolist(), shared=_ONE_CALLER)
