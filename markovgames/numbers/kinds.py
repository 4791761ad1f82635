"""The kinds of number that solvers compute in.

Solvers hold numbers in numpy arrays and use ordinary operators on them. A `Kind` makes such arrays
and turns their entries into what users receive.

A float computation that cannot keep the promise of 1e-9 (it overflowed, underflowed or cancelled)
raises `ImpreciseError`. `reliably` then runs the same code again on `Wide` decimals, which have
more digits and no practical limit on the exponent.
"""

import decimal
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import NDArray

from markovgames.errors import InvalidChainError, TooLargeError
from markovgames.numbers.formula import Formula
from markovgames.numbers.fraction import Exact
from markovgames.progress import Progress

Number: TypeAlias = Any
"""A number whose kind the input picks: a `Fraction`, a `float` or a sympy expression."""

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

NEGLIGIBLE = 1e-300
"""A float probability below this may read 0."""

USE_FLOATS = "Use floats: `chain.to_float()`."


class ImpreciseError(ArithmeticError):
    """The kind in use has too few digits, or too small a range, for this computation."""


@dataclass(frozen=True)
class Kind(ABC):
    """One kind of number."""

    name: ClassVar[str]
    rank: ClassVar[int]
    dtype: ClassVar[type] = object

    @abstractmethod
    def number(self, value: Any) -> Any:
        """Convert an int, a `Fraction` or a number of a lower kind."""

    @abstractmethod
    def export(self, value: Any) -> Number:
        """Return `value` as users receive it."""

    def export_ratio(self, top: Any, bottom: Any) -> Number:
        """Return `top / bottom` as users receive it."""
        return self.export(self.number(top) / bottom)

    @property
    def epsilon(self) -> Any:
        """The relative error to allow for in a computed value: 0 if there is no rounding."""
        return 0

    @property
    def infinity(self) -> Number:
        """Infinity, as users receive it."""
        return math.inf

    def context(self) -> AbstractContextManager[Any]:
        """Return the setting under which arithmetic in this kind must run."""
        return nullcontext()

    def array(self, values: Any) -> Array:
        """Convert an array or a flat list."""
        given = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
        numbers = map(self.number, given.ravel().tolist())
        return np.fromiter(numbers, self.dtype, given.size).reshape(given.shape)

    def full(self, shape: int | tuple[int, ...], value: int) -> Array:
        """Return an array that holds `value` everywhere."""
        return np.full(shape, self.number(value), dtype=self.dtype)

    def total(self, values: Array) -> Any:
        """Add up a vector, which may be empty."""
        return values.sum() if len(values) else self.number(0)

    def sums(self, groups: Array, values: Array, size: int) -> Array:
        """Add up `values` by their group, a number below `size`."""
        result = self.full(size, 0)
        np.add.at(result, groups, values)
        return result

    def difference(self, larger: Any, smaller: Any) -> Any:
        """Subtract, unless rounding would leave too little of the result."""
        result = larger - smaller
        if self.epsilon and result < larger * self.epsilon * 10**10:
            raise ImpreciseError
        return result


class _Rational(Kind):
    name = "exact"
    rank = 0

    def number(self, value: Any) -> Any:
        if isinstance(value, Fraction | float):
            return fmpq(*value.as_integer_ratio())
        return value if type(value) is fmpq else fmpq(value)

    def export(self, value: Any) -> Number:
        value = self.number(value)
        return Exact.reduced(int(value.p), int(value.q))

    def export_ratio(self, top: Any, bottom: Any) -> Number:
        if type(top) is type(bottom) is int and 0 < bottom < 2**256:
            common = math.gcd(top, bottom)
            return Exact.reduced(top // common, bottom // common)
        if type(top) is not fmpq and type(bottom) is not fmpq:
            return self.export(fmpq(top, bottom))
        return super().export_ratio(top, bottom)

    def array(self, values: Any) -> Array:
        if isinstance(values, np.ndarray) and values.dtype.kind == "i" and values.size > 100:
            distinct, back = np.unique(values, return_inverse=True)
            return super().array(distinct)[back].reshape(values.shape)
        return super().array(values)


class _Float(Kind):
    name = "float"
    rank = 1
    dtype = float

    @property
    def epsilon(self) -> Any:
        return 1e-13

    def context(self) -> AbstractContextManager[Any]:
        return np.errstate(over="raise", invalid="raise", divide="raise", under="ignore")

    def number(self, value: Any) -> Any:
        return np.float64(int(value.p) / int(value.q) if type(value) is fmpq else float(value))

    def array(self, values: Any) -> Array:
        if isinstance(values, np.ndarray) and values.dtype != object:
            return values.astype(float, copy=False)
        return super().array(values)

    def export(self, value: Any) -> Number:
        if not math.isfinite(value):
            raise ImpreciseError
        return float(value)

    def export_ratio(self, top: Any, bottom: Any) -> Number:
        return top / bottom


@dataclass(frozen=True)
class Wide(Kind):
    """Decimals that stand in for floats where those fall short. Users receive floats."""

    digits: int
    name = "float"
    rank = 1

    @property
    def epsilon(self) -> Any:
        return decimal.Decimal(f"1e{8 - self.digits}")

    def context(self) -> AbstractContextManager[Any]:
        traps = [decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow]
        return decimal.localcontext(
            decimal.Context(
                self.digits,
                decimal.ROUND_HALF_EVEN,
                decimal.MIN_EMIN,
                decimal.MAX_EMAX,
                traps=traps,
            )
        )

    def number(self, value: Any) -> Any:
        if isinstance(value, Fraction | fmpq | fmpz):
            value = EXACT.number(value)
            return decimal.Decimal(str(value.p)) / decimal.Decimal(str(value.q))
        return +decimal.Decimal(value)

    def export(self, value: Any) -> Number:
        result = float(value)
        if math.isinf(result):
            raise TooLargeError(
                f"The answer, about {value:.3e}, is too large for a float. "
                "Use exact numbers: `chain.to_exact()`."
            )
        return result


class _Symbolic(Kind):
    name = "symbolic"
    rank = 2

    @property
    def infinity(self) -> Number:
        import sympy

        return sympy.oo

    def number(self, value: Any) -> Any:
        return Formula.of(value)

    def export_ratio(self, top: Any, bottom: Any) -> Number:
        return self.export(top if bottom == 1 else self.number(top) / bottom)

    def export(self, value: Any) -> Number:
        return value if hasattr(value, "free_symbols") else Formula.of(value).expression()


SYMBOLIC: Kind = _Symbolic()
EXACT: Kind = _Rational()
FLOAT: Kind = _Float()
WIDE: tuple[Kind, ...] = (Wide(38), Wide(150), Wide(700), Wide(4000))

OUT_OF_RANGE = (ImpreciseError, FloatingPointError, OverflowError)


def highest(kinds: Iterable[Kind]) -> Kind:
    """Return the kind that a mixture is computed in: symbolic, or else float, or else exact."""
    return max(kinds, key=lambda kind: kind.rank, default=EXACT)


def check_ordered(kind: Kind, what: str) -> None:
    """Refuse a question that has to compare formulas."""
    if kind == SYMBOLIC:
        raise InvalidChainError(
            f"{what} needs numbers that can be compared, and these are formulas. Give the symbols "
            f"values first, with `chain.subs({{p: value}})`; for the likes of sqrt(2), use "
            "`chain.to_float()`."
        )


def reliably(kind: Kind, work: Callable[[Kind], T]) -> T:
    """Return `work(kind)`, or for floats the first of `work(wider kind)` that is precise."""
    for attempt in (FLOAT, *WIDE) if kind == FLOAT else (kind,):
        try:
            with attempt.context(), Progress("Solving"):
                return work(attempt)
        except OUT_OF_RANGE:
            if not attempt.epsilon:
                raise
    raise TooLargeError(
        "The answer is lost in rounding even at 4,000 digits. "
        "Use exact numbers: `chain.to_exact()`."
    )


@contextmanager
def floats_only(what: str) -> Iterator[None]:
    """Explain an overflow in a conversion to floats that has no wider kind to fall back on."""
    try:
        yield
    except OverflowError:
        raise TooLargeError(f"{what} is too large for a float. Keep to exact numbers.") from None


def chosen_kind(
    given: Kind, exact: bool | None, affordable: Callable[[bool], bool], job: str
) -> Kind:
    """Settle an `exact=` argument. `affordable(insisting)` is the caller's cost rule."""
    if exact not in (None, True, False):
        raise InvalidChainError(f"`exact` must be None, True or False, not {exact!r}.")
    if exact and given == FLOAT:
        raise InvalidChainError(
            f"An exact answer for {job} needs exact input, and this has floats. "
            "Give fractions, or convert with `chain.to_exact()`."
        )
    if given == SYMBOLIC and exact is not False:
        if not affordable(True):
            raise TooLargeError(
                f"A formula for {job} is too large to compute. Use `chain.subs` first."
            )
        return given
    check_ordered(given, "A float answer")
    if given == FLOAT or (exact is not None and not exact):
        return FLOAT
    if affordable(bool(exact)):
        return given
    if exact:
        raise TooLargeError(
            f"An exact answer for {job} is too large to compute. "
            "Leave out `exact=True` for a float that is right to 1e-9."
        )
    return FLOAT


@dataclass(frozen=True)
class Scaled:
    """The numbers `values / scale`. Exact results share a scale, and are reduced only when read."""

    values: Array
    scale: Any = 1

    def divided(self) -> Array:
        """Return the numbers themselves."""
        return (
            self.values if type(self.scale) is int and self.scale == 1 else self.values / self.scale
        )


def integers(values: Array) -> tuple[Array, Any]:
    """Write exact numbers as FLINT integers over their least common denominator."""
    flat = values.ravel().tolist()
    scale = fmpz(1)
    for denominator in {value.q for value in flat}:
        scale = scale.lcm(denominator)
    tops = (v.p for v in flat) if scale == 1 else (v.p * (scale // v.q) for v in flat)
    return np.fromiter(tops, object, len(flat)).reshape(values.shape), scale


def positive(value: Any) -> Any:
    """Pass on a number that is known to be positive, unless it is a float that has underflowed."""
    if isinstance(value, float) and value < NEGLIGIBLE:
        raise ImpreciseError
    return value
