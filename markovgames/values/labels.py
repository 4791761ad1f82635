"""States as labels: numbering them, and reading the ways to name a set of them."""

import difflib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from markovgames.errors import InvalidChainError, UnknownStateError, brief, some
from markovgames.linalg.moves import mask_of
from markovgames.numbers.kinds import Array

State: TypeAlias = Any
"""Any hashable value."""

Where: TypeAlias = Any
"""One state; a set, list or range of states; or a predicate. A tuple or frozenset is one state."""

Start: TypeAlias = Any
"""One state, or a mapping of states to chances."""

_BOOLS = frozenset({bool, np.bool_})


class StateSet(Set[Any]):
    """A read-only set of states. Unlike a frozenset, it is never taken for one state."""

    def __init__(self, states: Iterable[State]) -> None:
        self._states = dict.fromkeys(states)

    def __contains__(self, state: object) -> bool:
        return state in self._states

    def __iter__(self) -> Iterator[State]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def __repr__(self) -> str:
        return f"{{{some(self._states, 12)}}}" if self else "set()"


class Labels:
    """Distinct states, numbered from 0."""

    def __init__(self, states: Iterable[State], index: dict[State, int] | None = None) -> None:
        self.states = tuple(states)
        self._index = _numbered(self.states) if index is None else index

    def __len__(self) -> int:
        return len(self.states)

    def __contains__(self, state: object) -> bool:
        try:
            return not mistaken(self.states[self._index[state]], state)
        except (KeyError, TypeError):
            return False

    def at(self, numbers: Array) -> list[State]:
        """Return the states with these numbers."""
        return [self.states[i] for i in numbers.tolist()]

    def number(self, state: State) -> int:
        """Return the number of `state`."""
        try:
            number = self._index[state]
        except KeyError:
            raise UnknownStateError(self._unknown(state)) from None
        except TypeError:
            raise unhashable(state, "The state") from None
        if type(state) is not int or state in (0, 1):
            known = self.states[number]
            if known is not state and mistaken(known, state):
                raise UnknownStateError(
                    f"{brief(state)} is not a state. Python takes it for {brief(known)}, which is: "
                    "write that if you mean it."
                )
        return number

    def mask(self, where: Where) -> Array:
        """Return the mask of the states that `where` names."""
        if is_predicate(where) and where not in self:
            hits = (bool(call(where, state, "The predicate")) for state in self.states)
            return np.fromiter(hits, bool, len(self))
        members = where if is_collection(where) else [where]
        return mask_of([self.number(state) for state in members], len(self))

    def _unknown(self, state: State) -> str:
        message = f"{brief(state)} is not a state. The states are {some(self.states)}."
        if isinstance(state, tuple | frozenset) and state and all(s in self for s in state):
            return f"{message} A {type(state).__name__} is one state: for several, use a set."
        texts = {str(known): known for known in islice(self.states, 2000)}
        if isinstance(state, str) or str(state) in texts:
            for close in difflib.get_close_matches(str(state), texts, 1):
                return f"{message} Did you mean {brief(texts[close])}?"
        return f"{message} Use one of them; a chain built from rules has only those it can reach."


def _numbered(states: tuple[State, ...]) -> dict[State, int]:
    index: dict[State, int] = {}
    for number, state in enumerate(states):
        try:
            first = index.setdefault(state, number)
        except TypeError:
            raise unhashable(state, "The state") from None
        if first != number:
            check_distinct(states[first], state)
            raise InvalidChainError(f"The state {brief(state)} is listed twice. List each once.")
        if state != state:
            raise InvalidChainError(f"State number {number} is NaN or blank. Give it a label.")
    return index


def is_collection(where: Where) -> bool:
    """Whether `where` lists states, and is not itself one."""
    if isinstance(where, tuple | frozenset | str | bytes | Mapping):
        return False
    if isinstance(where, range | Set | Iterator):
        return True
    return isinstance(where, Iterable) and not isinstance(where, Hashable)


def is_predicate(where: Where) -> bool:
    """Whether `where` is a function. A sympy symbol can be called too, but is a state."""
    return callable(where) and not hasattr(where, "free_symbols")


def call(function: Callable[..., Any], state: State, name: str, *more: State) -> Any:
    """Call the user's function, and make any exception say which state it was given."""
    try:
        return function(state, *more)
    except Exception as error:
        blame(error, name, (state, *more) if more else state)
        raise


def blame(error: Exception, name: str, state: State) -> None:
    """Add the state to the message of an exception from the user's code, keeping its type."""
    remark = f"{name} was given the state {brief(state)}"
    if type(error).__str__ is BaseException.__str__ and all(type(a) is str for a in error.args):
        error.args = (f"{error} ({remark})" if error.args else remark,)
    else:
        error.add_note(f"{remark}.")


def unhashable(state: State, subject: str) -> InvalidChainError:
    """Return the error for a label that cannot be a state."""
    return InvalidChainError(
        f"{subject} {brief(state)} is not hashable. "
        "Use a tuple in place of a list, and a frozenset in place of a set."
    )


def check_hashable(state: State, subject: str) -> None:
    """Refuse a label that cannot be a state."""
    try:
        hash(state)
    except TypeError:
        raise unhashable(state, subject) from None


def mistaken(a: State, b: State) -> bool:
    """Whether two equal labels are equal only because `True == 1` or `False == 0`."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return any(map(mistaken, a, b))
    if isinstance(a, frozenset) and isinstance(b, frozenset):
        twins = {item: item for item in b}
        return any(mistaken(item, twins[item]) for item in a)
    return (type(a) in _BOOLS) != (type(b) in _BOOLS)


def check_distinct(a: State, b: State) -> None:
    """Refuse two equal labels if one has a bool where the other has a number."""
    if a is not b and mistaken(a, b):
        raise InvalidChainError(
            f"Both {brief(a)} and {brief(b)} are used as states, and Python takes them for one "
            "key, "
            'since True == 1 and False == 0. Use a name such as "won" in place of the bool.'
        )


def has_bool(states: Iterable[State]) -> bool:
    """Whether any of `states` is or holds a bool. It looks a whole level at a time, for speed."""
    level = list(states)
    while level:
        types = set(map(type, level))
        if types & _BOOLS:
            return True
        nested = {kind for kind in types if issubclass(kind, tuple | frozenset)}
        if nested != types:
            level = [item for item in level if type(item) in nested] if nested else []
        level = list(chain.from_iterable(level))
    return False
