"""Whole numbers that behave as codes are pointed out, and amounts are not."""

import numpy as np
import pandas as pd
import pytest
from kinds import EVERY_KIND, of_kind

from prunus import TreeRegressor, load

NOTE = "neighbouring values are not alike"


def stores(n_stores, n_rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    store, x = rng.integers(n_stores, size=n_rows), rng.normal(size=n_rows)
    effects = rng.permutation(np.linspace(-2, 2, n_stores))
    return pd.DataFrame({"x": x, "store": store + 1}), effects[store] + x / 2


@pytest.mark.parametrize("n_stores", [10, 45, 200])
@pytest.mark.parametrize("kind", EVERY_KIND)
def test_shuffled_codes_are_named(kind, n_stores):
    X, score = stores(n_stores)
    model, given = of_kind(kind, score)
    assert f"by store, but {NOTE}. If they are codes, put 'store' in" in str(model.fit(X, **given))


@pytest.mark.parametrize("as_array", [False, True])
def test_the_remedy_works(as_array, tmp_path):
    X, y = stores(45)
    X, key = (X.to_numpy(), 1) if as_array else (X, "store")
    as_amount = TreeRegressor(max_leaf_nodes=8).fit(X, y)
    assert f"put {key!r} in categorical_features" in str(as_amount)
    as_amount.save(tmp_path / "model.json")
    assert str(load(tmp_path / "model.json")) == str(as_amount)
    as_codes = TreeRegressor(max_leaf_nodes=8, categorical_features=[key]).fit(X, y)
    assert NOTE not in str(as_codes)
    assert as_codes.score(X, y) > as_amount.score(X, y) + 0.3


@pytest.mark.parametrize(
    ("order", "n_stores"),
    [("by store", 12), ("by store", 600), ("in turns", 12), ("in turns", 200)],
)
def test_codes_are_found_in_a_large_sorted_table_with_gaps(order, n_stores):
    rng, rows = np.random.default_rng(0), np.arange(60_000)
    store = rows * n_stores // len(rows) if order == "by store" else rows % n_stores
    codes = rng.choice(90_000, n_stores, replace=False)[store]
    X = pd.DataFrame({"zip": np.where(rng.random(len(rows)) < 0.1, np.nan, codes)})
    y = rng.normal(size=n_stores)[store] + rng.normal(size=len(rows))
    assert NOTE in str(TreeRegressor(max_depth=2).fit(X, y))


SHAPES = {
    "nothing": lambda x: 0 * x,
    "trend": lambda x: 4 * x,
    "step": lambda x: 3.0 * (x > 0.4),
    "season": lambda x: 2 * np.sin(2 * np.pi * x),
    "valley": lambda x: 10 * (x - 0.5) ** 2,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_values", [4, 12, 45, 200])
def test_amounts_are_not_named(shape, n_values):
    rng = np.random.default_rng(n_values)
    for n_rows in 60, 500, 5000:
        x = rng.integers(n_values, size=n_rows)
        y = SHAPES[shape](x / n_values) + rng.normal(size=n_rows)
        assert NOTE not in str(TreeRegressor(max_depth=2).fit(x[:, None], y))


def test_fractions_are_no_codes():
    X, y = stores(45)
    assert NOTE not in str(TreeRegressor().fit(X / 10, y))
