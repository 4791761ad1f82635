"""Finding a chain's states by following its rules from the start."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from fractions import Fraction
from itertools import islice
from operator import ne
from typing import Any

import numpy as np

from markovgames.chain.assembly import Draft
from markovgames.chain.rules import Ending, Step, read_moves
from markovgames.errors import InvalidChainError, TooLargeError, brief, some
from markovgames.linalg.edges import Edges
from markovgames.numbers.kinds import Array
from markovgames.numbers.parsing import is_negative, packed, parse_any
from markovgames.progress import Progress
from markovgames.values.distribution import Distribution
from markovgames.values.labels import State, Where, blame, unhashable
from markovgames.values.lookalikes import Lookalikes

MOST_GROWTH = 20_000
"""How far a state may grow beyond ten times the start: 8 an item, and 1 a character or a bit."""

_BATCH = 1024  # states between the checks that are made in bulk


class Search:
    """A breadth-first search that numbers the states and lists their moves."""

    def __init__(
        self, step: Step, until: Where, fold: Callable[[State], State] | None, max_states: int
    ) -> None:
        self._step, self._fold, self._max_states = step, fold, max_states
        self.ending = None if until is None else Ending(until)
        self.states: list[State] = []
        self.ends: list[int] = []
        self._lookalikes = Lookalikes()
        # A state that a bool could pass for is kept apart, so that only moves to those are checked.
        self._plain: dict[State, int] = {}
        self._watched: dict[State, int] = {}
        self._chances: list[Any] = []
        self._possible: dict[int, bool] = {}  # by the id of an entry in `_chances`
        self._rewards: list[Any] | None = None
        self._starts = [0]
        self._divisors: dict[int, Any] = {}

    def run(self, starts: Iterable[State]) -> Draft:
        """Explore from `starts`, which are distinct and become the first states."""
        self.states.extend(starts)
        self._watched.update(zip(self.states, range(len(self.states)), strict=True))
        largest = 10 * max(map(_size, self.states[:100])) + MOST_GROWTH
        waiting, columns = enumerate(self.states), []
        with Progress("Finding states", unit="states") as progress:
            while len(self._starts) <= len(self.states):
                known = len(self.states)
                columns.append(self._expand(islice(waiting, _BATCH)))
                if any(map(ne, found := self.states[known:], found)):
                    raise InvalidChainError(
                        "A next state is NaN, which equals nothing. Use a real label."
                    )
                if len(self.states) > self._max_states:
                    raise self._endless(f"more than {self._max_states:,} states", True)
                if _size(self.states[-1]) > largest:
                    raise self._endless("states that grow without limit", False)
                progress.reach(len(self.states))
        if self.ending is not None:
            self.ending.check(self.states, self.ends)
        return self._draft(np.concatenate(columns))

    def _expand(self, batch: Iterable[tuple[int, State]]) -> Array:
        """Return the number of each move's target. The loop is spelled out for speed."""
        step, states, chances, starts = self._step, self.states, self._chances, self._starts
        plain, watched, safe_parts = self._plain, self._watched, self._lookalikes.safe_parts
        number_of, most, possible = plain.get, self._max_states, self._possible
        over = None if self.ending is None else self.ending.test
        columns: list[int] = []
        known: list[State] = []
        met: list[State] = []
        for row, state in batch:
            try:
                asking = "`until`"
                if over is not None and over(state):
                    self.ends.append(row)
                    columns.append(row)
                    chances.append(1)
                    starts.append(len(chances))
                    continue
                asking = "`step`"
                moves = given = step(state)
            except Exception as error:
                blame(error, asking, state)
                raise
            form = type(moves)
            if self._fold is not None:
                moves = self._read(given, row)
            elif form is dict:
                moves = moves.items()
            elif form is Distribution:
                moves, self._divisors[row] = moves._weights.items(), moves._total
            elif not (form is list and moves and type(moves[0]) is tuple and len(moves[0]) == 2):
                moves = self._read(given, row)
            while True:
                try:
                    for target, chance in moves:
                        number = number_of(target)
                        if number is None:
                            number = watched.get(target)
                            if number is not None:
                                known.append(states[number])
                                met.append(target)
                            elif (
                                ((type(chance) is float or type(chance) is int) and chance > 0)
                                or possible.get(id(chance))
                                or self._can_happen(chance, state, target)
                            ):
                                number = len(states)
                                states.append(target)
                                safe = type(target) is tuple and safe_parts.issuperset(target)
                                if safe or self._lookalikes.is_safe(target):
                                    plain[target] = number
                                else:
                                    watched[target] = number
                            else:  # a move that cannot happen finds no state
                                number = row
                        columns.append(number)
                        chances.append(chance)
                    break
                except InvalidChainError:
                    raise
                except (TypeError, ValueError):
                    if moves is not given:
                        subject = f"From state {brief(state)}, the next state"
                        raise unhashable(target, subject) from None
                    del columns[len(columns) - len(chances) + starts[-1] :], chances[starts[-1] :]
                    moves = self._read(given, row)  # they began as pairs, and may go on otherwise
            starts.append(len(chances))
            if len(states) > most:
                break
        self._lookalikes.check(known, met)
        return packed(columns, "i")

    def _read(self, moves: Any, row: int) -> Iterable[Any]:
        """Note the divisor and the rewards of moves in any form, and return them as pairs."""
        pairs, self._divisors[row], rewards = read_moves(moves, self.states[row])
        if rewards is not None:
            self._rewards = self._rewards or []
            self._rewards += [0] * (len(self._chances) - len(self._rewards)) + [*rewards]
        if (fold := self._fold) is None:
            return pairs
        return [(target if weight == 0 else fold(target), weight) for target, weight in pairs]

    def _can_happen(self, chance: Any, state: State, target: State) -> bool:
        if type(chance) is Fraction and chance.numerator > 0:
            self._possible[id(chance)] = True
            return True

        def place() -> str:
            return f"The chance of the move from {brief(state)} to {brief(target)}"

        value = parse_any(chance, place)
        if is_negative(value):
            raise InvalidChainError(f"{place()} is negative: {brief(chance)}. Give 0 or more.")
        self._possible[id(chance)] = bool(value)
        return bool(value)

    def _draft(self, columns: Array) -> Draft:
        if self._rewards is not None:
            self._rewards += [0] * (len(columns) - len(self._rewards))
        divisors = None
        if self._divisors:
            divisors = np.ones(len(self.states), dtype=object)
            divisors[packed([*self._divisors], "q")] = np.fromiter(self._divisors.values(), object)
        edges = Edges(packed(self._starts, "i"), columns)
        return Draft(self.states, edges, self._chances, self._rewards, divisors)

    def _endless(self, what: str, can_raise_limit: bool) -> TooLargeError:
        missed = self.ending is not None and not self.ends
        return TooLargeError(
            f"The rules lead to {what} and may never stop; the latest are "
            f"{some(islice(reversed(self.states), 3))}. End the game with `until`, cap any count "
            "or history that a state holds, or fold symmetric states with `canonical`."
            + (f" `until` was never met. {self.ending.advice()}" if self.ending and missed else "")
            + (" If the game really is this large, raise `max_states`." if can_raise_limit else "")
        )


def _size(state: State) -> int:
    """Measure a state, in the units of `MOST_GROWTH`."""
    total, level = 0, [state]
    while level:
        item = level.pop()
        total += 8
        if isinstance(item, str | bytes):
            total += len(item)
        elif isinstance(item, tuple | frozenset):
            level += item
        elif isinstance(getattr(item, "denominator", None), int):
            total += int(item.numerator).bit_length() + item.denominator.bit_length()
        elif is_dataclass(item):
            level += [getattr(item, field.name, None) for field in fields(item)]
    return total
