"""Irrelevant attributes: columns that do no better than they would if they were shuffled.

A column gets four tests, which share the error rate:

- alone, on all rows;
- alone, inside the largest branches, which finds a twin that matters only with another column;
- alone, against what the refitted trees leave unexplained, which finds weak additive effects;
- inside the refitted trees, against a shuffled copy on held-out rows, which finds the rest.

The first three use the engine's test, which allows for the search over cuts and levels.
"""

import numpy as np
from scipy import special

from prunus._data import Target
from prunus.diagnosis.leaks import find_leaks
from prunus.diagnosis.refits import Forest, as_target, grow, source_of
from prunus.diagnosis.study import (
    Study,
    leaves_of,
    some_rows,
    unit_ranks,
)
from prunus.diagnosis.words import Finding, Paragraph
from prunus.tree.nodes import Floats, Integers, Mask
from prunus.tree.schema import UNSEEN
from prunus.tree.table import Table
from prunus.tree.wording import first_few, plain

_LEVEL = 0.05
_ADDS_LEVEL = 0.15  # loose, since a column that is called redundant may get dropped
_BRANCH_LEVEL, _BRANCH_DEPTH, _BRANCH_ROWS = 0.001, 2, 40
_SHUFFLED_ROWS = 50_000
_MIN_LEAF = 5
_TWIN = 0.9  # a rank correlation
_MANY_LEVELS = 10
_STAKE = 0.02  # the tests on splits keep most irrelevant columns out of a tree anyway


def judge_columns(study: Study, forest: Forest) -> Finding:
    """Holm's method keeps the chance of calling any irrelevant column relevant under 5%."""
    importance, shuffled = _shuffle_tests(study, forest)
    output = int(study.outputs.sum(axis=0).argmax())  # of classes, the commonest
    values = study.outputs[:, output].astype(np.float64)
    branches, residuals = (
        _branches(study),
        as_target(values - forest.estimates[:, output], study.target.weights),
    )
    tests = study.workers.map(
        lambda j: _split_tests(study, j, branches, values, residuals), range(study.n_columns)
    )
    by_test = np.column_stack([tests, shuffled])
    p_value = _holm(by_test.min(axis=1) * by_test.shape[1])
    twins = _twins(study, p_value <= _LEVEL, importance)
    p_value = np.minimum(p_value, p_value[twins])
    relevant = p_value <= _LEVEL
    adds = by_test[:, 2:].min(axis=1) <= _ADDS_LEVEL
    if relevant.any():  # columns cannot all stand in for one another
        adds[np.where(relevant, importance, -np.inf).argmax()] = True
    # Outliers can hide a leak from these tests, so every column is checked for leaks. With groups,
    # only relevant columns are, since the checks for leaks do not allow for groups.
    leaks = find_leaks(study, np.flatnonzero(relevant | (study.groups is None)).tolist())
    relevant[list(leaks)] = True
    role = np.where(relevant, np.where(adds, "useful", "redundant"), "irrelevant")
    role[list(leaks)] = "leak"
    order = np.lexsort((p_value, -importance, ~relevant, role != "leak"))
    names = np.array(study.tree.schema.names, object)
    table = Table(
        {
            "feature": names[order],
            "relevant": relevant[order],
            "importance": importance[order],
            "p_value": p_value[order],
            "role": role[order].tolist(),
            "twin": [None if twins[j] == j else names[twins[j]] for j in order],
        },
        "importance is the rise in held-out loss when the column is shuffled, as a share of the "
        "loss without any column. p_value allows for the number of columns. twin is a more "
        "important column that puts the rows in nearly the same order.",
    )
    reasons = {names[j]: leaks[j] for j in order[: len(leaks)]}
    return Finding(table, [_paragraph(table), *([_leak_paragraph(reasons)] if leaks else [])])


def _twins(study: Study, relevant: Mask, importance: Floats) -> Integers:
    """Each column's more important twin, or else itself. Trees may never try the lesser one."""
    twins = np.arange(study.n_columns)
    for j in sorted(np.flatnonzero(relevant), key=importance.__getitem__):
        is_alike = np.abs(study.ranks @ study.ranks[j]) >= _TWIN
        twins[is_alike & (importance < importance[j])] = j
    return twins


def _holm(p_values: Floats) -> Floats:
    """P-values that allow for how many there are."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def _shuffle_tests(study: Study, forest: Forest) -> tuple[Floats, Floats]:
    """Each column's importance and p-value."""
    count = len(forest.trees)
    if count == 0 or study.base_loss == 0:
        return np.zeros(study.n_columns), np.ones(study.n_columns)
    rise, z = np.mean(study.workers.map(lambda i: _shuffle(study, forest, i), range(count)), axis=0)
    # The trees share rows, so their mean z is given the variance of a single one.
    return rise, special.ndtr(-z)


def _shuffle(study: Study, forest: Forest, i: int) -> Floats:
    """For one tree, the rise in loss from shuffling each column, and its z-score."""
    tree, rng = forest.trees[i], study.rng(2, i)
    rows = some_rows(forest.folds[i].test, _SHUFFLED_ROWS, rng)
    features, y = study.features.take(rows), study.target.values[rows]
    losses = tree.target.scoring.row_losses
    features, leaves = features.with_columns({}), leaves_of(tree, features)
    before, order = losses(tree.estimate[leaves], y), rng.permutation(len(rows))
    result = np.zeros((2, study.n_columns))
    for j in tree.used_inputs:
        shuffled = {k: features.column(k)[order] for k in tree.schema.with_its_parts(j)}
        after = leaves_of(tree, features.with_columns(shuffled))
        moved = np.flatnonzero(after != leaves)
        rise = (losses(tree.estimate[after[moved]], y[moved]) - before[moved]) / study.base_loss
        result[:, j] = (
            rise @ study.weights[rows[moved]] / study.weights[rows].sum(),
            study.z_score(rise, rows[moved]),
        )
    return result


def _branches(study: Study) -> list[Integers]:
    """The rows of the top branches. Only clear splits count, so noise does not choose them."""
    source = source_of(
        study.features, study.target, study.groups, level=_BRANCH_LEVEL, max_depth=_BRANCH_DEPTH
    )
    tree = grow(source)
    leaves, nodes = leaves_of(tree, study.features), tree.nodes
    large = 1 + np.flatnonzero(nodes.rows[1:] >= _BRANCH_ROWS)
    return [np.flatnonzero((node <= leaves) & (leaves < nodes.end[node])) for node in large]


def _split_tests(study: Study, j: int, branches: list[Integers], y: Floats, rest: Target) -> Floats:
    """The p-values of a column's best split: of all rows, of any branch and of the ``rest``."""
    column = study.features.only_columns(study.tree.schema.with_its_parts(j))
    alone, residual = (
        source_of(column, target, study.groups, level=None, min_leaf=_MIN_LEAF, max_depth=1)
        for target in (study.target, rest)
    )
    within = [grow(alone, rows).nodes.log_p[0] for rows in branches]
    in_any = np.fmin.reduce(within, initial=0.0) + np.log(len(within) or 1)
    log_p = [grow(alone).nodes.log_p[0], in_any, grow(residual).nodes.log_p[0]]
    p_values: Floats = np.exp(np.fmin(log_p, 0.0))
    if len(column.schema.columns[0].levels) > _MANY_LEVELS:
        p_values[0] = min(2 * p_values[0], 2 * _likeness_test(y, column.column(0), study.groups), 1)
    return p_values


def _likeness_test(values: Floats, codes: Integers, groups: Integers | None) -> float:
    """Whether rows of one level have like targets. One split of many levels shows little of that.

    The statistic sums products over pairs of rows, so a level with a single row adds nothing.
    """
    ranks, levels = unit_ranks(values), codes.astype(np.intp) - UNSEEN
    if groups is not None:  # the rows that a group has at a level count as one
        cells = levels * (int(groups.max()) + 1) + groups
        _, first, cell = np.unique(cells, return_index=True, return_inverse=True)
        ranks, levels = np.bincount(cell, ranks).astype(np.float64), levels[first]
    rows = np.bincount(levels).clip(1)
    sums, squares, fourths = (np.bincount(levels, ranks**power) for power in (1, 2, 4))
    variances = 2 * (squares**2 - fourths) * (rows > 1) / rows**2
    if variances.sum() <= 0:
        return 1.0
    z = ((sums**2 - squares) / rows).sum() / np.sqrt(variances.sum())
    # Each level's term is skewed, as a chi-square is.
    df = variances.sum() ** 3 / (variances.clip(0) ** 1.5).sum() ** 2
    return float(special.chdtrc(df, max(df + z * np.sqrt(2 * df), 0)))


def _paragraph(table: Table) -> Paragraph:
    irrelevant = table["feature"][table["role"] == "irrelevant"].tolist()
    redundant = table["feature"][table["role"] == "redundant"].tolist()
    words = "Columns: every one is related to the target."
    if irrelevant:
        words = (
            f"Irrelevant columns: {len(irrelevant):,} of {table.n_rows:,} did no better than "
            f"when shuffled ({first_few(irrelevant)}). Any effect that they have is too weak to "
            "see in these rows, so try a fit without them."
        )
    if redundant:
        words += f" Related but redundant, given the other columns: {first_few(redundant)}."
    return Paragraph(words, _STAKE * len(irrelevant) / table.n_rows)


def _leak_paragraph(reasons: dict[str, str]) -> Paragraph:
    first, *rest = reasons
    also = f" So {'does' if len(rest) == 1 else 'do'} {first_few(rest)}." if rest else ""
    return Paragraph(
        f"Leak: {plain(first)} gives the target away: {reasons[first]}.{also} A column that is "
        "made from the target or recorded after it will not be there when you predict. Drop it, "
        "then fit and diagnose again, since it distorts the scores and the findings below.",
        np.inf,
        f"a leak of the target in {first_few(list(reasons))}",
    )
