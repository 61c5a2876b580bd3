"""Any mix of parameters, columns, weights and sizes gives a tree that agrees with its rows.

These cases are also what .ci/sanitize feeds to the bounds checks and sanitizers.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import KINDS, TASKS, random_column
from sklearn.base import clone

from prunus import TreeClassifier, TreeRegressor

EDGES = [-np.inf, -1.7e308, -5e-324, -0.0, 0.0, 5e-324, 1.7e308, np.inf]
AWKWARD_COLUMNS = {
    "wide": lambda rng, n: rng.integers(0, 700, n).astype(str),
    "skewed_levels": lambda rng, n: pd.Categorical(rng.zipf(1.3, n) % 5000),
    "identifier": lambda rng, n: rng.permutation(n).astype(str),
    "ordered": lambda rng, n: pd.Categorical(rng.integers(0, 300, n), ordered=True),
    "byte_limit": lambda rng, n: rng.integers(0, rng.integers(254, 259), n),
    "repeated": lambda rng, n: rng.integers(0, n // 20 + 2, n) / 8,
    "large_integers": lambda rng, n: rng.integers(-(2**52), 2**52, n),
    "most_frequent_last": lambda rng, n: np.minimum(rng.normal(size=n), 0),
    "edges": lambda rng, n: rng.choice(EDGES, n),
    "infinite": lambda rng, n: np.where(rng.random(n) < 0.3, rng.choice(EDGES, n), rng.random(n)),
    "any_scale": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
    "rising": lambda rng, n: np.arange(n, dtype=float),
    "flag": lambda rng, n: rng.random(n) < 0.3,
    "date": lambda rng, n: np.datetime64("2020-01-01") + rng.integers(0, 900, n),
    "constant": lambda rng, n: np.ones(n),
    "missing": lambda rng, n: np.full(n, np.nan),
}
WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "counts": lambda rng, n: rng.integers(0, 4, n).astype(float),
    "survey": lambda rng, n: rng.lognormal(size=n),
    "extreme": lambda rng, n: 10.0 ** rng.integers(-12, 12, n),
}
COLUMNS = st.tuples(
    st.sampled_from([*KINDS, *AWKWARD_COLUMNS]), st.sampled_from([0, 0, 0.02, 0.5, 0.98])
)
PARAMETERS = st.fixed_dictionaries(
    {
        "significance": st.sampled_from([None, "auto", 0.05, 1.0]),
        "correction": st.booleans(),
        "min_samples_leaf": st.sampled_from([1, 2, 7, 100, 0.1, 0.6]),
        "max_depth": st.sampled_from([None, 1, 2, 6]),
        "max_leaf_nodes": st.sampled_from([None, None, 2, 25]),
        "pruning": st.sampled_from(
            [None, "cost_complexity", "reduced_error", "significance", "error_based"]
        ),
        "cv": st.integers(2, 4),
        "smoothing": st.sampled_from(["auto", 0, 30.0]),
        "lookahead": st.integers(0, 1),
        "optimize": st.sampled_from([False, False, "auto", True]),
        "n_jobs": st.integers(1, 4),
    }
)


def random_frame(rng, n_rows, columns):
    frame = {}
    for j, (kind, missing) in enumerate(columns):
        make = AWKWARD_COLUMNS.get(kind)
        values = make(rng, n_rows) if make else random_column(rng, kind, n_rows)
        frame[f"{kind}_{j}"] = pd.Series(values).mask(rng.random(n_rows) < missing)
    return pd.DataFrame(frame)


def random_target(rng, X, n_classes, noise):
    codes = np.column_stack([pd.factorize(X[name], sort=True)[0] for name in X])
    y = np.sin(5 * codes / (codes.max(axis=0) + 2)).sum(axis=1) + noise * rng.normal(size=len(X))
    return np.searchsorted(np.sort(y), y) * n_classes // len(y) if n_classes else y


def assert_agrees_with_rows(model, X, y, weights):
    nodes = model.tree_.nodes
    position = pd.Index(nodes.number).get_indexer(model.apply(X))

    def routed(amounts):
        """The total of each node: its subtree is a run of positions."""
        by_leaf = np.bincount(position, amounts, len(nodes))
        return np.array([by_leaf[start:end].sum() for start, end in enumerate(nodes.end)])

    rows = routed(weights if model.frequency_weights else weights > 0)
    np.testing.assert_allclose(nodes.rows, rows)
    least = model.min_samples_leaf
    if model.pruning != "reduced_error":  # which grows on a part of the rows
        assert (rows[1:] >= (least if least >= 1 else least * rows[0]) - 1e-6).all()
    if np.ptp(np.log10(weights[weights > 0])) < 6:  # beyond that, sums round the lightest rows
        first = y == model.classes_[0] if hasattr(model, "classes_") else y
        mean = routed(weights * first) / routed(weights)
        np.testing.assert_allclose(nodes.value[:, 0], mean, atol=1e-4)


def assert_well_formed(model):
    tree = model.tree_
    assert model.get_depth() <= (model.max_depth or np.inf)
    assert model.get_n_leaves() <= (model.max_leaf_nodes or np.inf)
    assert np.isfinite(tree.estimate).all()
    assert (tree.nodes.log_p[~tree.nodes.is_leaf] <= 0).all()
    if hasattr(model, "classes_"):
        assert (tree.estimate >= 0).all()
        np.testing.assert_allclose(tree.estimate.sum(axis=1), 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    seed=st.integers(0, 2**32),
    # Either side of the sizes at which the engine changes layout, prefetches or starts threads.
    n_rows=st.integers(1, 70) | st.sampled_from([255, 256, 257, 600, 2049, 5000, 40_000]),
    columns=st.lists(COLUMNS, min_size=1, max_size=6),
    task=st.sampled_from([*TASKS, TASKS[-1], ("entropy", 12), ("gini", 40)]),
    weighting=st.sampled_from(list(WEIGHTS)),
    noise=st.sampled_from([0, 0.3, 5]),
    parameters=PARAMETERS,
)
def test_any_fit_agrees_with_its_rows(seed, n_rows, columns, task, weighting, noise, parameters):
    rng, (criterion, n_classes) = np.random.default_rng(seed), task
    X = random_frame(rng, n_rows, columns)
    y, weights = random_target(rng, X, n_classes, noise), WEIGHTS[weighting](rng, n_rows)
    weights[0] = max(weights[0], 1)
    if not n_classes and parameters["pruning"] == "error_based":
        parameters = parameters | {"pruning": None}
    model = (TreeClassifier if n_classes else TreeRegressor)(
        criterion=criterion, frequency_weights=weighting == "counts", **parameters
    )
    given_weights = None if weighting == "none" else weights
    model.fit(X, y, sample_weight=given_weights)

    assert_well_formed(model)
    assert_agrees_with_rows(model, X, y, weights)
    if model.n_jobs > 1:
        alone = clone(model).set_params(n_jobs=1).fit(X, y, sample_weight=given_weights)
        np.testing.assert_equal(model.tree_.nodes.arrays(), alone.tree_.nodes.arrays())
