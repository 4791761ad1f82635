"""Reading a transition matrix in any of the forms that users hold one."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from markovgames.chain.assembly import Draft
from markovgames.chain.frames import read_frame
from markovgames.errors import InvalidChainError, brief, some
from markovgames.numbers.kinds import Array
from markovgames.values.labels import Labels, State, check_distinct

_FORMS = (
    "nested lists, a numpy array, a scipy sparse matrix, a sympy matrix, a dict of dicts, "
    "a pandas frame or a networkx graph"
)

Entries = tuple[Array, Array, Sequence[Any] | Array]


def read_matrix(matrix: Any, states: Iterable[State] | None) -> tuple[Labels, Draft]:
    """Return the states and the moves. `states` names bare rows, and reorders labelled ones."""
    if isinstance(states, set | frozenset) or not isinstance(states, Iterable | None):
        raise InvalidChainError(
            f"`states` is {brief(states)}, which has no order. Give a list, in the order of the "
            "rows."
        )
    given = (
        None
        if states is None
        else Labels(s.item() if isinstance(s, np.generic) else s for s in states)
    )
    if _is(matrix, "pandas", "DataFrame"):
        labels, entries = read_frame(matrix, given)
    elif _is(matrix, "networkx", "Graph"):
        labels, entries = _read_graph(matrix)
    elif isinstance(matrix, Mapping):
        labels, entries = _read_mapping(matrix)
    else:
        size, entries = _read_square(matrix, given)
        labels = given or Labels(range(size))
    if not len(labels):
        raise InvalidChainError("The matrix is empty. A chain needs at least one state.")
    rows, columns, chances = entries
    if given is not None and given is not labels:
        if len(given) != len(labels) or not all(state in given for state in labels.states):
            raise InvalidChainError(
                f"`states` lists {some(given.states)}, but the matrix has its own labels, "
                f"{some(labels.states)}. List the same ones, or leave out `states`."
            )
        place = np.array([given.number(state) for state in labels.states])
        labels, rows, columns = given, place[rows], place[columns]
    rows, columns = rows.astype(np.int64), columns.astype(np.int64)
    return labels, Draft(labels.states, rows, columns, chances, is_table=True)


def _is(value: Any, module: str, name: str) -> bool:
    """Test for a class without importing its package."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _read_square(matrix: Any, given: Labels | None) -> tuple[int, Entries]:
    if scipy.sparse.issparse(matrix):
        size = _side(matrix.shape, given)
        coo = matrix.tocoo(copy=True)
        return size, (coo.row, coo.col, coo.data)
    if _is(matrix, "sympy", "MatrixBase"):
        matrix = matrix.tolist()
    if isinstance(matrix, np.ma.MaskedArray):
        matrix = matrix.tolist()  # a masked entry becomes None, which is refused
    if isinstance(matrix, np.ndarray):
        size = _side(matrix.shape, given)
        if matrix.dtype.kind in "fiub":
            rows, columns = np.nonzero(matrix)
            return size, (rows, columns, np.asarray(matrix)[rows, columns])
        matrix = matrix.tolist()
    if isinstance(matrix, str | bytes) or not isinstance(matrix, Iterable):
        raise InvalidChainError(
            f"{brief(matrix)} is not a matrix. Give {_FORMS}. "
            "Read a file with `pandas.read_csv(path, index_col=0, dtype=str)`."
        )
    lines = list(matrix)
    size = _side((len(lines), len(lines)), given)
    flat: list[Any] = []
    for number, line in enumerate(lines):
        if isinstance(line, str | Mapping) or not hasattr(line, "__len__") or len(line) != size:
            raise InvalidChainError(
                f"The row of state {brief(given.states[number] if given else number)} is "
                f"{brief(line)}, but the matrix must be square. Give each row {size} numbers."
            )
        flat.extend(line)
    kept = [place for place, value in enumerate(flat) if type(value) is not int or value]
    rows, columns = np.divmod(np.array(kept, dtype=np.int64), max(size, 1))
    return size, (rows, columns, [flat[place] for place in kept])


def _side(shape: tuple[int, ...], given: Labels | None) -> int:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InvalidChainError(
            f"The matrix has shape {shape}, but it must be square: a row and a column a state."
        )
    if given is not None and len(given) != shape[0]:
        raise InvalidChainError(
            f"`states` lists {len(given):,} states, but the matrix has {shape[0]:,} rows. "
            "Give one label a row."
        )
    return shape[0]


def _read_mapping(matrix: Mapping[Any, Any]) -> tuple[Labels, Entries]:
    labels = Labels(matrix)
    states, number_of = labels.states, dict(zip(labels.states, range(len(labels)), strict=True)).get
    counts, columns, chances = [], [], []
    for state, row in matrix.items():
        if not hasattr(row, "items"):
            raise InvalidChainError(
                f"The row of state {brief(state)} is {brief(row)}. "
                "In a dict, each row must be a mapping of next states to chances."
            )
        for target, chance in row.items():
            number = number_of(target)
            if number is None:
                if chance == 0:
                    continue
                raise InvalidChainError(
                    f"State {brief(state)} moves to {brief(target)}, which has no row and so no "
                    "moves. Check its spelling. If the game is over there, give it the row "
                    f"{{{brief(target)}: 1}}, or build with `Chain.from_rules` and `until`."
                )
            if type(target) is not int or type(states[number]) is not int:
                check_distinct(states[number], target)
            columns.append(number)
            chances.append(chance)
        counts.append(len(columns))
    rows = np.repeat(np.arange(len(labels)), np.diff(np.array(counts, dtype=int), prepend=0))
    return labels, (rows, np.array(columns), chances)


def _read_graph(graph: Any) -> tuple[Labels, Entries]:
    """Read each edge's `weight`, or 1 if none has any. An undirected edge goes both ways."""
    labels, edges = Labels(graph.nodes), list(graph.edges(data=True))
    weighted = any("weight" in data for _, _, data in edges)
    rows, columns, chances = [], [], []
    for a, b, data in edges:
        if "weight" not in data and (weighted or _CHANCE_NAMES & data.keys()):
            raise InvalidChainError(
                f"The edge from {brief(a)} to {brief(b)} has no `weight`, only {brief(data)}. "
                "Give every edge its chance in the attribute `weight`."
            )
        for origin, target in [(a, b)] if graph.is_directed() or a == b else [(a, b), (b, a)]:
            rows.append(labels.number(origin))
            columns.append(labels.number(target))
            chances.append(data.get("weight", 1))
    return labels, (np.array(rows), np.array(columns), chances)


_CHANCE_NAMES = {"p", "P", "prob", "probability", "chance", "count", "rate", "weights", "Weight"}
