"""An array of answers on its way to the user."""

import math
from typing import Any

import numpy as np

from markovgames.errors import TooLargeError
from markovgames.numbers.kinds import EXACT, FLOAT, Array, ImpreciseError, Kind, Number, Scaled


class Readout:
    """The entries of `numbers`, or infinity where the mask `infinite` says so.

    Rounded kinds become floats at once, so that an overflow is met while the solver can still
    answer it. Exact entries are reduced only when they are read.
    """

    def __init__(self, kind: Kind, numbers: Scaled, infinite: Array | None = None) -> None:
        values = numbers.values
        self._infinite = np.zeros(values.shape, dtype=bool) if infinite is None else infinite
        self.kind = FLOAT if kind.epsilon else kind
        if kind == FLOAT:
            numbers = Scaled(numbers.divided())
            if not np.isfinite(numbers.values).all():
                raise ImpreciseError
        elif kind.epsilon:
            numbers = Scaled(np.vectorize(kind.export, otypes=[float])(numbers.divided()))
        self._values = numbers.values
        scale: Array = np.asarray(numbers.scale, self.kind.dtype)
        self._scales = np.broadcast_to(scale, values.shape)

    def __getitem__(self, index: Any) -> Number:
        if self._infinite[index]:
            return self.kind.infinity
        if self.kind == FLOAT:
            return self._values.item(index)
        return self.kind.export(self._values[index] / self._scales[index])

    def array(self) -> Array:
        """Return a new array: of floats, or of exact numbers as objects."""
        if self.kind == FLOAT:
            return np.where(self._infinite, math.inf, self._values)
        entries = (self[index] for index in np.ndindex(self._values.shape))
        return np.fromiter(entries, object, self._values.size).reshape(self._values.shape)

    def floats(self) -> Array:
        """Return a new array of the nearest floats. Formulas stay as they are."""
        if self.kind != EXACT:
            return self.array()
        result = np.full(self._values.shape, math.inf)
        finite = ~self._infinite
        pairs = zip(self._values[finite], map(self.kind.number, self._scales[finite]), strict=True)
        try:
            result[finite] = [int(a.p * b.q) / int(a.q * b.p) for a, b in pairs]
        except OverflowError:
            raise TooLargeError(
                "An entry is too large for a float. Pass `exact=True` to keep the fractions."
            ) from None
        return result
