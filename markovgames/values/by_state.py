"""Numbers labelled by a state, or by a pair of states."""

import importlib
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import Any

from markovgames.errors import InvalidChainError, brief
from markovgames.numbers.kinds import Array, Number
from markovgames.numbers.readout import Readout
from markovgames.values.distribution import listing
from markovgames.values.labels import Labels, State


def optional(name: str) -> Any:
    """Import a package that is not a required dependency."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {name}: `pip install {name}`.", name=name) from error


def pandas_index(labels: Labels) -> Any:
    """Return an index with one entry a state, tuples included."""
    return optional("pandas").Index(labels.states, tupleize_cols=False)


class _Labelled:
    def __init__(self, labels: Labels, numbers: Readout) -> None:
        self._labels, self._numbers = labels, numbers

    @property
    def states(self) -> tuple[State, ...]:
        """The labels, in the order of `to_numpy()`."""
        return self._labels.states

    def __len__(self) -> int:
        return len(self._labels)

    def to_numpy(self, *, exact: bool = False) -> Array:
        """Return a new array of floats. With `exact`, fractions are kept, as objects."""
        return self._numbers.array() if exact else self._numbers.floats()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.to_numpy().astype(dtype or float)


class ByState(_Labelled, Mapping[State, Number]):
    """A read-only mapping of states to numbers."""

    def __getitem__(self, state: State) -> Number:
        return self._numbers[self._labels.number(state)]

    def __contains__(self, state: object) -> bool:
        return state in self._labels

    def __iter__(self) -> Iterator[State]:
        return iter(self._labels.states)

    def values(self) -> ValuesView[Number]:
        """Return a view of the numbers."""
        return _Values(self)

    def items(self) -> ItemsView[State, Number]:
        """Return a view of the `(state, number)` pairs."""
        return _Items(self)

    def __repr__(self) -> str:
        return listing(self)

    def to_pandas(self, *, exact: bool = False) -> Any:
        """Return a Series of floats. With `exact`, fractions are kept."""
        return optional("pandas").Series(self.to_numpy(exact=exact), pandas_index(self._labels))


class _Values(ValuesView[Number]):
    _mapping: ByState

    def __iter__(self) -> Iterator[Number]:
        return iter(self._mapping._numbers)


class _Items(ItemsView[State, Number]):
    _mapping: ByState

    def __iter__(self) -> Iterator[tuple[State, Number]]:
        return zip(self._mapping, self._mapping._numbers, strict=True)


class ByPair(_Labelled):
    """A read-only square table of numbers, read as `table[origin, target]`."""

    __iter__ = None

    def __getitem__(self, pair: tuple[State, State]) -> Number:
        return self._numbers[number_pair(self._labels, pair)]

    def __repr__(self) -> str:
        return f"<{len(self):,} by {len(self):,} numbers, read as [origin, target]>"

    def to_pandas(self, *, exact: bool = False) -> Any:
        """Return a DataFrame of floats, one row an origin. With `exact`, fractions are kept."""
        index = pandas_index(self._labels)
        return optional("pandas").DataFrame(self.to_numpy(exact=exact), index, index)


def number_pair(labels: Labels, pair: Any) -> tuple[int, int]:
    """Read the subscript `[origin, target]`."""
    if type(pair) is not tuple or len(pair) != 2:
        raise InvalidChainError(
            f"The subscript {brief(pair)} is not two states. Write `[origin, target]`."
        )
    return labels.number(pair[0]), labels.number(pair[1])
