"""A tree, or a sum of them, as one SELECT.

One CASE finds each row's leaf, and every other output is looked up by the leaf's number. A sum adds
up a CASE for each tree and each slope, and its outputs follow from that score.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from prunus.export.ship.dialects import DIALECTS, Dialect
from prunus.export.ship.sql_writer import Writer
from prunus.export.show.tables import probability_names
from prunus.tree.conditions import branches
from prunus.tree.nodes import Floats, Nodes
from prunus.tree.sums import Model, Slope, TreeSum
from prunus.tree.tree import Tree

_LEAVES_A_CASE = 32
"""Engines try each WHEN in turn, so more leaves than this are first halved by their number."""


def tree_sql(
    model: Model,
    table: str | Sequence[str],
    dialect: str,
    prefix: str,
    extra: Mapping[str, Floats] = {},
) -> str:
    """The query for the table's columns, and each row's leaf, estimates and ``extra`` figures."""
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    if not isinstance(prefix, str):
        raise TypeError(f"prefix must be a string, not {prefix!r}.")
    engine = DIALECTS[dialect.lower()]
    own = ["leaf"] * isinstance(model, Tree) + ["prediction", *probability_names(model), *extra]
    names = _output_names([prefix + name for name in own], engine)
    _refuse_clashes(model, names, engine)
    _refuse_past(engine.max_columns, len(model.schema.inputs) + len(names), "columns", engine)

    writer = Writer(engine, [*model.schema.names, model.target.name, *names])
    if isinstance(model, Tree):
        bound = _bind(_leaf_case(model, writer, model.nodes.number), writer, "leaf", "INT")
        outputs = _outputs(model, writer, bound, extra)
    else:
        bound = _bind(_score(model, writer), writer, "score", "DOUBLE")
        outputs = _outputs_of_sum(model, writer, bound)
    own_columns, rows = writer.source(_table_parts(table))
    parts = [f"SELECT\n  {own_columns}", f"\nFROM {rows}"]
    length = sum(map(len, parts))
    for output, name in zip(outputs, names, strict=True):
        if writer.readable and output != bound:
            output = f"CASE WHEN {bound} IS NOT NULL THEN {output} END"
        parts.insert(-1, f",\n  {output} AS {writer.name(name)}")
        length += len(parts[-2])
        _refuse_past(engine.max_length, length, "characters", engine)
    return "".join(parts)


def _bind(value: str, writer: Writer, name: str, type_name: str) -> str:
    """NULL if one of the row's times cannot be read, since it is not missing either."""
    readable = "\n  AND ".join(writer.readable.values())
    value = f"CASE WHEN {readable} THEN {value} END" if readable else value
    return writer.bind(value, name, type_name)


def _score(model: TreeSum, writer: Writer) -> str:
    """The sum of the parts."""
    parts = []
    for part in model.parts:
        if isinstance(part, Slope):
            parts.append(writer.slope(part, model.schema.columns[part.column]))
        else:
            case = _leaf_case(part, writer, [*map(writer.real, part.nodes.value[:, 0].tolist())])
            parts.append(f"CAST({case} AS {writer.dialect.double})")
    return "\n  + ".join(parts)


def _outputs_of_sum(model: TreeSum, writer: Writer, score: str) -> Iterator[str]:
    """The prediction and each class's probability."""
    kind = model.target
    if kind.classes is None:
        yield kind.link.formula.format(score)
        return
    first, second = map(writer.literal, kind.classes.tolist())
    yield f"CASE WHEN {score} {'>' if kind.link.reported else '<'} 0 THEN {second} ELSE {first} END"
    for sign in kind.link.signs:
        yield f"1 / (1 + EXP({'-' * int(sign > 0)}{score}))"


def _outputs(tree: Tree, writer: Writer, leaf: str, extra: Mapping[str, Floats]) -> Iterator[str]:
    """The leaf, the prediction and each class's probability."""
    leaves = np.flatnonzero(tree.nodes.is_leaf)
    leaves = leaves[np.argsort(tree.nodes.number[leaves])]
    numbers = tree.nodes.number[leaves].tolist()
    yield leaf
    if probability_names(tree):
        yield _look_up(leaf, numbers, [*map(writer.literal, tree.prediction[leaves].tolist())])
    for estimates in (*tree.estimate.T, *extra.values()):
        results = [writer.real(x) if x == x else "NULL" for x in estimates[leaves].tolist()]
        yield f"CAST({_look_up(leaf, numbers, results)} AS {writer.dialect.double})"


def _look_up(leaf: str, numbers: list[int], results: list[str]) -> str:
    """The result that belongs to the leaf's number. The numbers rise."""
    usual, n_usual = Counter(results).most_common(1)[0]
    if n_usual == len(results):
        return usual
    if len(results) - n_usual > _LEAVES_A_CASE:
        half = len(results) // 2
        low = _look_up(leaf, numbers[:half], results[:half])
        high = _look_up(leaf, numbers[half:], results[half:])
        return f"CASE WHEN {leaf} < {numbers[half]}\n    THEN {low}\n    ELSE {high} END"
    pairs = zip(numbers, results, strict=True)
    whens = "".join(f" WHEN {number} THEN {result}" for number, result in pairs if result != usual)
    return f"CASE {leaf}{whens} ELSE {usual} END"


def _output_names(wanted: list[str], dialect: Dialect) -> list[str]:
    """Valid, distinct names. Those that need no change are served first, so they keep theirs."""
    names = [dialect.shortened(dialect.not_in_names.sub("_", name)) for name in wanted]
    names = [dialect.not_in_names.sub("_", name) for name in names]  # a cut may end in a space
    plain, taken = set(map(dialect.identity, names)), set()
    for i in sorted(range(len(names)), key=lambda i: names[i] != wanted[i]):
        if dialect.identity(names[i]) in taken:
            numbered = (dialect.shortened(names[i], f"_{n}") for n in count(2))
            names[i] = next(x for x in numbered if dialect.identity(x) not in plain)
            plain.add(dialect.identity(names[i]))
        taken.add(dialect.identity(names[i]))
    return names


def _refuse_past(limit: int | None, size: int, unit: str, dialect: Dialect) -> None:
    if limit is not None and size > limit:
        raise ValueError(
            f"The query would have more than {limit:,} {unit}, which is the limit of "
            f"{dialect.name}. Use a tree with fewer leaves, classes or columns."
        )


def _table_parts(table: str | Sequence[str]) -> Sequence[str]:
    parts = table.split(".") if isinstance(table, str) else table
    if not (
        isinstance(parts, list | tuple) and parts and all(isinstance(p, str) and p for p in parts)
    ):
        raise ValueError(
            f"table must be a name such as 'schema.table', or a tuple of its parts, not {table!r}."
        )
    return parts


def _refuse_clashes(model: Model, outputs: list[str], dialect: Dialect) -> None:
    names = model.schema.names
    known = {name.lower(): name for name in [model.target.name, *names]}
    for output in outputs:
        if output.lower() in known:
            raise ValueError(
                f"The output {output!r} clashes with the column {known[output.lower()]!r}; "
                "pass another prefix, such as prefix='tree_'."
            )
    spellings = Counter(map(dialect.identity, names))
    for name in (names[j] for j in model.used_inputs):
        if spellings[dialect.identity(name)] > 1:
            raise ValueError(
                f"Column {name!r} differs from another only in letter case or past the longest "
                f"name, so {dialect.name} cannot tell them apart; rename one and fit again."
            )


def _nesting(nodes: Nodes) -> list[int]:
    """How many CASEs deep each subtree is, if only the shallower branch of a split is nested."""
    nesting = [0] * len(nodes)
    right = nodes.right.tolist()
    for position in np.flatnonzero(~nodes.is_leaf)[::-1].tolist():
        shallow, deep = sorted((nesting[position + 1], nesting[right[position]]))
        nesting[position] = max(shallow + 1, deep)
    return nesting


def _leaf_case(tree: Tree, writer: Writer, results: Any) -> str:
    """The CASE that gives the item of ``results`` at the position of a row's leaf.

    The deeper branch of each split continues the same CASE with further WHENs. So nesting grows
    with the logarithm of the leaves, never with depth: SQLite's parser stops at about 20 levels.
    """
    nesting, right = _nesting(tree.nodes), tree.nodes.right.tolist()
    pieces = []
    pending = [(0, 1, False)]  # a node, its indent, and whether its CASE is already open
    while pending:
        position, indent, is_open = pending.pop()
        line = "\n" + "  " * indent
        if right[position] < 0:
            result = results[position]
            pieces.append(f"{line}  ELSE {result}{line}END" if is_open else str(result))
            continue
        children = position + 1, right[position]
        side = int(nesting[children[1]] < nesting[children[0]])
        test = writer.test(branches(tree, position)[side])
        pieces.append(f"{'' if is_open else 'CASE'}{line}  WHEN {test} THEN ")
        pending += [(children[1 - side], indent, True), (children[side], indent + 1, False)]
    return "".join(pieces)
