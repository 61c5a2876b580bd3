"""Routing, against a walk down the tree one row at a time."""

import numpy as np
import pytest
from random_trees import CUTS, build, chain, random_tree
from scipy import sparse

from prunus.tree.schema import Column

NUMBERS = [Column(f"x{j}") for j in range(5)]
ROWS = 257  # ends with a part of a block, and a part of its lanes


def walked(tree, rows):
    nodes, leaves = tree.nodes, []
    for row in np.asarray(rows, float).tolist():
        node = 0
        while not nodes.is_leaf[node]:
            column, value = tree.schema.columns[nodes.feature[node]], row[nodes.feature[node]]
            if column.missing(value):
                left = nodes.missing_left[node]
            elif column.kind == "category":
                left = value not in nodes.listed_levels(node)
            else:
                left = value <= nodes.cut[node]
            node = node + 1 if left else nodes.right[node]
        leaves.append(node)
    return np.array(leaves)


def near_cuts(dtype, seed):
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            cuts = np.array([*CUTS["number"], -0.0, np.nan, -np.nan], dtype)
        pool = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
    else:
        pool = np.array([-3, -2, 0, 1, 200, 16777216, 16777217, 17 * 10**17 + 1]).astype(dtype)
    return np.random.default_rng(seed).choice(pool, (ROWS, len(NUMBERS)))


LAYOUTS = {
    "by row": lambda X: X,
    "by column": np.asfortranarray,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "rows backwards": lambda X: X[::-1].copy()[::-1],
    "spaced": lambda X: X.repeat(2, axis=1)[:, ::2],
    "columns": lambda X: [column.copy() for column in X.T],
    "mixed columns": lambda X: [X[:, 0].astype(float), *X.T[1:]],
    "sparse": lambda X: sparse.csc_array(X.astype(float)),
}


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u1", "u4", "?"])
@pytest.mark.parametrize("n_leaves", [1, 2, 60])
def test_each_type_and_layout_reaches_the_same_leaves(dtype, n_leaves):
    for seed in range(3):
        tree, X = random_tree(n_leaves, seed, NUMBERS), near_cuts(dtype, seed)
        expected, chosen = walked(tree, X), np.random.default_rng(seed).integers(ROWS, size=130)
        for name, layout in LAYOUTS.items():
            for rows in None, range(3, 200), chosen, chosen[:1], chosen[:0]:
                leaves = tree.router.leaves(layout(X), ROWS, rows)
                assert np.array_equal(leaves, expected if rows is None else expected[rows]), name


@pytest.mark.parametrize("lean_left", [False, True])
def test_a_deep_chain(lean_left):
    tree, X = chain(300, lean_left), np.append(np.arange(-1.0, 302), np.nan)[:, None]
    assert np.array_equal(tree.router.leaves(X, len(X)), walked(tree, X))


@pytest.mark.parametrize("listed", [[], [0], [1, 63, 64], [0, 700], [3, 4, 10**7], [10**8]])
@pytest.mark.parametrize("missing_left", [False, True])
def test_levels_whether_near_together_or_far_apart(listed, missing_left):
    columns = [Column("a", "category"), Column("b", "ordered"), Column("c")]
    splits = [(2, 0.0, True), (1, 3.5, missing_left), None, None, (0, listed, missing_left)]
    tree = build([*splits, None, None], columns)
    rng, near = np.random.default_rng(0), [code + by for code in listed for by in (-1, 0, 1)]
    values = [rng.choice([-2, -1, 0, 9000, *near], ROWS), rng.integers(-2, 6, ROWS)]
    values.append(rng.choice([-1e300, -1, 0.1, 5, np.inf, np.nan], ROWS))
    assert np.array_equal(tree.router.leaves(values, ROWS), walked(tree, np.transpose(values)))
