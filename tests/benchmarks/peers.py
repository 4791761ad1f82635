"""The peers' ways from `{state: {next: chance}}` to an answer."""

import math
from fractions import Fraction
from functools import cache

import stormpy
from flint import fmpz, fmpz_mat


def storm_mean(rows):
    """Storm's exact mean number of steps from the first state to the last."""
    number, size = stormpy.Rational, len(rows)
    convert = cache(lambda top, bottom: number(f"{top}/{bottom}"))
    builder = stormpy.datastructures.SparseMatrixBuilder[number](size, size, 0, False)
    for state, row in rows.items():
        for target in sorted(row):
            builder.add_next_value(state, target, convert(*row[target].as_integer_ratio()))
    labels = stormpy.models.StateLabeling(size)
    for label, state in ("init", 0), ("goal", size - 1):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    steps = stormpy.models.SparseRewardModel[number]([number(1)] * size)
    parts = stormpy.models.SparseModelComponents[number](builder.build(), labels, {"": steps})
    question = stormpy.parse_property('R=? [F "goal"]')
    model = stormpy.models.SparseDtmc[number](parts)
    value = stormpy.model_checking(model, question, only_initial_states=True).get_value(0)
    return Fraction(*(int(fmpz(part)) for part in str(value).split("/")))


def flint_mean(rows):
    """The same by one dense `fmpz_mat.solve`."""
    size = len(rows) - 1
    matrix, totals = fmpz_mat(size, size), fmpz_mat(size, 1)
    for state in range(size):
        total = math.lcm(*(chance.denominator for chance in rows[state].values()))
        matrix[state, state] = totals[state, 0] = total
        for target, chance in rows[state].items():
            if target < size:
                matrix[state, target] -= chance.numerator * (total // chance.denominator)
    mean = matrix.solve(totals)[0, 0]
    return Fraction(int(mean.p), int(mean.q))
