"""Finding a chain's states by following its rules from the start."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from itertools import chain, islice
from numbers import Real
from typing import Any

import numpy as np

from markovgames.chain.assembly import Draft
from markovgames.errors import InvalidChainError, TooLargeError, brief, some
from markovgames.numbers.parsing import is_negative, parse_any
from markovgames.progress import Progress
from markovgames.values.distribution import Distribution
from markovgames.values.labels import (
    State,
    Where,
    blame,
    call,
    check_distinct,
    check_hashable,
    has_bool,
    is_collection,
    is_predicate,
    unhashable,
)

Step = Callable[[Any], Any]

MOST_GROWTH = 20_000
"""How far a state may grow beyond ten times the start: 8 an item, and 1 a character or a bit."""

_BATCH = 1024  # states between the checks that are made in bulk


class Ending:
    """What `until` says about a state."""

    def __init__(self, until: Where) -> None:
        self.literals: list[State] | range | None = None
        self.test: Callable[[State], Any] = until
        if isinstance(until, range):
            self.literals, self.test = until, lambda state: _within(state, until)
        elif not is_predicate(until):
            self.literals = list(until) if is_collection(until) else [until]
            for state in self.literals:
                check_hashable(state, "In `until`, the state")
            self.test = set(self.literals).__contains__
        self._until = until

    def advice(self) -> str:
        """Say what to do about an `until` that has not been reached."""
        if isinstance(self._until, tuple | frozenset):
            return f"It is taken as one state: for several, use a set, {{{some(self._until)}}}."
        return "Check its spelling and type, and that the rules cannot step over it."

    def check(self, states: list[State], ends: list[int]) -> None:
        """Refuse a literal `until` that names no state, or names one by a bool's likeness."""
        if self.literals is None:
            return
        if not ends:
            raise InvalidChainError(
                f"`until` is {brief(self._until)}, which the rules never reach. They reach "
                f"{some(states)}. {self.advice()}"
            )
        named = None if isinstance(self.literals, range) else {s: s for s in self.literals}
        for state in (states[end] for end in ends):
            check_distinct(state, int(state) if named is None else named[state])


def _within(state: Any, span: range) -> bool:
    """Test for membership without the scan that `in` makes for anything but an int."""
    return isinstance(state, int | Real) and state % 1 == 0 and math.floor(state) in span


def read_moves(step: Step, state: State) -> tuple[Iterable[Any], Iterable[Any], Any, Any]:
    """Return the next states, their weights, the weights' divisor, and the rewards or None."""
    try:
        moves = step(state)
        if type(moves) is Distribution:
            return moves._weights, moves._weights.values(), moves._total, None
        if type(moves) is not list:
            if type(moves) is dict or isinstance(moves, Mapping):
                return moves, moves.values(), 1, None
            if hasattr(moves, "items"):
                moves = moves.items()
            if isinstance(moves, Iterable) and not isinstance(moves, str):
                moves = list(moves)
    except Exception as error:
        blame(error, "`step`", state)
        raise
    if type(moves) is list:
        if not moves:
            return (), (), 1, None
        if type(moves[0]) is tuple or not isinstance(moves[0], str | frozenset | set):
            try:
                parts = [*zip(*moves, strict=True)]
            except (TypeError, ValueError):
                parts = _mixed(moves)
            if len(parts) == 2:
                return parts[0], parts[1], 1, None
            if len(parts) == 3:
                return parts[0], parts[1], 1, parts[2]
    raise InvalidChainError(
        f"`step` gave {brief(moves)} for state {brief(state)}. It must return a Distribution, a "
        "mapping of next states to chances, or (next, chance) pairs. For one certain move, return "
        "`{next: 1}`; if the game is over there, name the state in `until`."
    )


def _mixed(moves: list[Any]) -> list[Any]:
    """Read pairs among triples as moves that pay nothing."""
    if all(isinstance(move, tuple | list) and len(move) in (2, 3) for move in moves):
        return [*zip(*((*move, 0)[:3] for move in moves), strict=True)]
    return []


class Search:
    """A breadth-first search that numbers the states and lists their moves."""

    def __init__(
        self, step: Step, until: Where, fold: Callable[[State], State] | None, max_states: int
    ) -> None:
        self._step, self._fold, self._max_states = step, fold, max_states
        self.ending = None if until is None else Ending(until)
        self.states: list[State] = []
        self.index: dict[State, int] = {}
        self.ends: list[int] = []
        self._columns: list[int] = []
        self._chances: list[Any] = []
        self._rewards: list[Any] | None = None
        self._row_ends: list[int] = []
        self._divisors: list[Any] = []
        self._met: list[State] = []  # the label that each recent move gave for its target
        self._bools = False

    def run(self, starts: Iterable[State]) -> Draft:
        """Explore from `starts`, which are distinct and become the first states."""
        for state in starts:
            self.index[state] = len(self.states)
            self.states.append(state)
        self._bools = has_bool(self.states)
        largest = 10 * max(map(_size, self.states[:100])) + MOST_GROWTH
        with Progress("Finding states", unit="states") as progress:
            while (done := len(self._row_ends)) < len(self.states):
                self._expand(done, done + _BATCH)
                self._check_labels()
                if len(self.states) > self._max_states:
                    raise self._endless(f"more than {self._max_states:,} states", True)
                if _size(self.states[-1]) > largest:
                    raise self._endless("states that grow without limit", False)
                progress.reach(len(self.states))
        if self.ending is not None:
            self.ending.check(self.states, self.ends)
        return self._draft()

    def _expand(self, first: int, last: int) -> None:
        step, fold, states, index = self._step, self._fold, self.states, self.index
        columns, chances, number_of = self._columns, self._chances, self.index.get
        over = None if self.ending is None else self.ending.test
        row_ends, divisors, met, most = self._row_ends, self._divisors, self._met, self._max_states
        targets: Iterable[State]
        weights: Iterable[Any]
        for row in range(first, last):
            if not row < len(states) <= most:
                return
            state = states[row]
            if over is not None and call(over, state, "`until`"):
                self.ends.append(row)
                targets, weights, divisor, rewards = (state,), (1,), 1, None
            else:
                targets, weights, divisor, rewards = read_moves(step, state)
                if fold is not None:
                    pairs = zip(targets, weights, strict=True)
                    targets = [t if w == 0 else fold(t) for t, w in pairs]
            if rewards is not None:
                self._rewards = self._rewards or []
                self._rewards += [0] * (len(chances) - len(self._rewards)) + [*rewards]
            chances += weights
            met += targets
            for target in targets:
                try:
                    number = number_of(target)
                except TypeError:
                    raise unhashable(target, f"From state {brief(state)}, the next state") from None
                if number is None:
                    chance = chances[len(columns)]
                    if type(chance) not in (int, float) or not chance > 0:
                        chance = self._parse(chance, state, target)
                    if chance:
                        index[target] = number = len(states)
                        states.append(target)
                    else:  # a move that cannot happen finds no state
                        number = row
                        met[len(columns) - len(chances)] = state
                columns.append(number)
            row_ends.append(len(columns))
            divisors.append(divisor)

    @staticmethod
    def _parse(chance: Any, state: State, target: State) -> Any:
        def place() -> str:
            return f"The chance of the move from {brief(state)} to {brief(target)}"

        value = parse_any(chance, place)
        if is_negative(value):
            raise InvalidChainError(f"{place()} is negative: {brief(chance)}. Give 0 or more.")
        return value

    def _check_labels(self) -> None:
        """Look for `True` beside 1 among the targets of the recent moves, and for NaN."""
        met, self._met = self._met, []
        self._bools = self._bools or has_bool(met)
        if self._bools and met:
            known = [self.states[number] for number in self._columns[-len(met) :]]
            if not _same_types(known, met):
                for a, b in zip(known, met, strict=True):
                    check_distinct(a, b)
        if (newest := self.states[-1]) != newest:
            raise InvalidChainError("A next state is NaN, which equals nothing. Use a real label.")

    def _draft(self) -> Draft:
        counts = np.diff(self._row_ends, prepend=0)
        rows, columns = np.repeat(np.arange(len(counts)), counts), np.array(self._columns, np.int64)
        if self._rewards is not None:
            self._rewards += [0] * (len(rows) - len(self._rewards))
        return Draft(self.states, rows, columns, self._chances, self._rewards, self._divisors)

    def _endless(self, what: str, can_raise_limit: bool) -> TooLargeError:
        missed = self.ending is not None and not self.ends
        return TooLargeError(
            f"The rules lead to {what} and may never stop; the latest are "
            f"{some(islice(reversed(self.states), 3))}. End the game with `until`, cap any count "
            "or history that a state holds, or fold symmetric states with `canonical`."
            + (f" `until` was never met. {self.ending.advice()}" if self.ending and missed else "")
            + (" If the game really is this large, raise `max_states`." if can_raise_limit else "")
        )


def _same_types(a: list[State], b: list[State]) -> bool:
    """Whether equal labels have the same types throughout. It compares a level at a time."""
    while a:
        types = [*map(type, a)]
        if types != [*map(type, b)]:
            return False
        nested = {kind for kind in set(types) if issubclass(kind, tuple | frozenset)}
        a, b = (
            [*chain.from_iterable(item for item in side if type(item) in nested)] if nested else []
            for side in (a, b)
        )
        if any(issubclass(kind, frozenset) for kind in nested) and a != b:
            return False
    return True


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
