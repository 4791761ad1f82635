"""Answers that are not the value itself: a bracket that holds it, or an estimate that may not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from markovgames.numbers.kinds import Number


@dataclass(frozen=True, repr=False)
class Bounds:
    """The true value lies from `lower` to `upper`. `methods` has each method's own bounds."""

    lower: Number
    upper: Number
    methods: Mapping[str, "Bounds"] = field(default_factory=dict, hash=False)

    def __contains__(self, value: Number) -> bool:
        return bool(self.lower <= value <= self.upper)

    def __iter__(self) -> Iterator[Number]:
        return iter((self.lower, self.upper))

    def __repr__(self) -> str:
        lower, upper = (
            float(
                Context(6, rounding).create_decimal(float(value))
            )  # outwards, so that it stays true
            for value, rounding in ((self.lower, ROUND_FLOOR), (self.upper, ROUND_CEILING))
        )
        lines = [f"  {name}: {bounds}" for name, bounds in self.methods.items()]
        return "\n".join([f"Bounds({lower:g}, {upper:g})", *lines])


class Estimate(int):
    """A number of steps from a rule of thumb. It is neither the answer nor a bound on it."""

    def __repr__(self) -> str:
        return f"{int(self)} (an estimate, not a bound)"
