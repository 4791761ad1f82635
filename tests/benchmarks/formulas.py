"""Answers as formulas, beside Storm's parametric engine. Ours includes the export to sympy."""

import tempfile
from fractions import Fraction
from functools import partial

import stormpy
import sympy

import markovgames as mg
from tests.benchmarks.harness import Workload
from tests.examples import ruin, tennis_set

p, q = sympy.symbols("p q")


def prepared(chain, goal, question):
    """Return the chain as a dict of dicts, and as a Storm model that is built already."""
    rows, lines = {state: {} for state in chain.states}, []
    for a, b, chance in chain.to_networkx().edges(data="weight"):
        rows[a][b] = chance
    number = {state: i for i, state in enumerate(rows)}
    for state, row in rows.items():
        updates = " + ".join(f"({chance}):(s'={number[target]})" for target, chance in row.items())
        lines.append(f"[] s={number[state]} -> {updates};")
    program = [
        *("dtmc", "const double p;", "module game", f"s: [0..{len(rows)}] init 0;", *lines),
        *("endmodule", f'label "goal" = {" | ".join(f"s={number[end]}" for end in goal)};'),
        "rewards true: 1; endrewards",
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".pm") as file:
        file.write("\n".join(program))
        file.flush()
        parsed = stormpy.parse_prism_program(file.name)
    asked = stormpy.parse_properties(question, parsed)
    return rows, stormpy.build_model[stormpy.RationalFunction](parsed, asked), asked[0]


def storm(data):
    _, model, question = data
    return stormpy.model_checking(model, question, only_initial_states=True).get_value(0)


def agree(ours, theirs):
    (variable,) = theirs.gather_variables()
    value = theirs.evaluate({variable: stormpy.RationalFunctionCoefficient("2/5")})
    return ours.xreplace({p: sympy.Rational(2, 5)}) == Fraction(str(value))


def duration(data):
    return mg.absorption_time(mg.Chain.from_matrix(data[0])).mean()


def gambler(size):
    return prepared(ruin(size, size // 2, p), [0, size], 'R=? [F "goal"]')


WORKLOADS = [
    Workload(
        f"Formula, gambler's ruin on {size}",
        "Storm parametric",
        target,
        partial(gambler, size),
        duration,
        storm,
        agree,
    )
    for size, target in [(150, 20), (200, 40)]
] + [
    Workload(
        "Formula, tennis set in one parameter",
        "Storm parametric",
        5,
        lambda: prepared(tennis_set(p, p), ["won"], 'P=? [F "goal"]'),
        lambda data: mg.hitting_probability(mg.Chain.from_matrix(data[0]), "won"),
        storm,
        agree,
    ),
    Workload(
        "Formula, tennis set in two parameters, from rules",
        "ours, at one point",
        None,
        lambda: {p: sympy.Rational(2, 3), q: sympy.Rational(2, 5)},
        lambda point: (mg.hitting_probability(tennis_set(p, q), "won"), point),
        lambda point: mg.hitting_probability(tennis_set(*point.values()), "won"),
        lambda ours, value: ours[0].xreplace(ours[1]) == value,
    ),
]
