"""Any chain of edits, on any kind of rows, gives finite estimates and a file that loads."""

import os
import re

import numpy as np
import pytest
from kinds import EVERY_KIND, of_kind, patients

import prunus
from prunus import TreeRegressor
from prunus.pruning import CostComplexity

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

N_EXAMPLES = int(os.environ.get("PRUNUS_EXAMPLES", 40))
PRUNERS = (
    {},
    {"cv": 5},
    {"pruning": "significance"},
    {"pruning": CostComplexity(alpha=0.002)},
    {"pruning": "reduced_error"},
    {"pruning": "error_based"},
    {"pruning": None},
)
OPTIONS = (
    *[{}] * 3,
    {"max_leaf_nodes": 8},
    {"lookahead": 1},
    {"robust": False},
    {"smoothing": 0},
    {"monotonic_cst": {"age": 1}},
)
# What an edit may refuse, since the chain chooses its nodes, columns and rows blindly.
REFUSALS = re.compile(
    "cannot split this node|No row of X reaches|cv gave no split|prunes only down"
)


def random_rows(rng, kind, is_counted):
    """The arguments of a fit, perhaps with copies, groups, weights or a target that is constant."""
    X, score = patients(rng.choice([60, 200, 700]), rng.integers(2**32))
    given = {"X": X} | of_kind(kind, score)[1]
    if kind in ("mean", "median", "poisson") and rng.random() < 0.3:
        given["y"] = np.where(rng.choice([True, False]) | (X["age"] < 60), 0.1, given["y"])
    elif kind == "mean" and rng.random() < 0.4:
        given["y"] = np.exp(given["y"]) * np.where(X.index == 3, 1e6, 1)
    rows = rng.integers(len(X), size=3 * len(X)) if rng.random() < 0.5 else np.arange(len(X))
    given = {name: data.take(rows, axis=0) for name, data in given.items()}
    if kind == "uplift":  # random counts can make the arms differ
        given["propensity"] = 0.5
    if rng.random() < 0.4:
        given["groups"] = rows // rng.choice([1, 4, 15])
    if is_counted:
        given["sample_weight"] = rng.integers(4, size=len(rows))
    elif rng.random() < 0.5:
        given["sample_weight"] = rng.lognormal(0, rng.choice([0.5, 3]), len(X))[rows]
    return given


def random_edit(rng, model, kind, given):
    """Another model, and the rows that it is now of."""
    node, column = rng.choice(model.nodes()["node"]), rng.choice(given["X"].columns)
    match rng.choice(["prune", "collapse", "split", "split", "grow", "grow", "refit"]):
        case "prune":
            return model.prune(n_leaves=rng.integers(1, 9)), given
        case "collapse":
            return model.collapse(node), given
        case "split":
            at = rng.choice([None, given["X"][column].dropna().iloc[rng.integers(20)]])
            return model.split(node, column, at=at, keep=rng.random() < 0.6, **given), given
        case "grow":
            assert model.candidates(node, **given).n_rows == given["X"].shape[1]
            return model.grow(node, **given), given
    given = random_rows(rng, kind, model.frequency_weights)
    return model.refit(**given), given


def saved_and_sound(model, X, path):
    """The model as it loads."""
    tree = model.tree_
    assert np.isfinite([tree.estimate[:, :1], *tree.interval]).all()
    assert not re.search(r"\bnan", model.to_text() + model.to_sql("t").replace("'NaN'", ""))
    model.save(path)
    loaded = prunus.load(path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.to_text() == model.to_text()
    return loaded


@pytest.mark.parametrize("kind", EVERY_KIND)
@pytest.mark.parametrize("seed", range(N_EXAMPLES // 2))
def test_a_chain_of_edits_stays_sound(seed, kind, tmp_path):
    rng = np.random.default_rng([seed, EVERY_KIND.index(kind)])
    parameters = PRUNERS[seed % len(PRUNERS)] | rng.choice(OPTIONS)
    if "classes" not in kind and parameters.get("pruning") == "error_based":
        del parameters["pruning"]
    if kind == "three classes":
        parameters.pop("monotonic_cst", None)
    model = of_kind(kind, [0, 1], **parameters, frequency_weights=rng.random() < 0.15)[0]
    given = random_rows(rng, kind, model.frequency_weights)
    model.fit(**given)
    for _ in range(6):
        loaded = saved_and_sound(model, given["X"], tmp_path / "model.json")
        try:
            model, given = random_edit(rng, loaded if rng.random() < 0.3 else model, kind, given)
        except ValueError as error:
            if not REFUSALS.search(str(error)):
                raise
    saved_and_sound(model, given["X"], tmp_path / "model.json")


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_were_drawn_many_times_grow_below_the_root_by_folds(seed):
    X, score = patients(200, seed)
    rng = np.random.default_rng(seed)
    y, rows = score + rng.normal(0, 0.3, 200), rng.integers(200, size=600)
    X, y = X.take(rows), y.take(rows)
    stump = TreeRegressor(cv=5, max_depth=1).fit(X, y).set_params(max_depth=None)
    assert stump.grow(1, X, y).grow(2, X, y).score(X, y) > stump.score(X, y) + 0.1


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson", "gamma"])
@pytest.mark.parametrize("constant", [0.1, 1 / 3, 7e-9, 1e15 + 0.5])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_constant_target_in_groups_gives_the_constant(criterion, constant, weighted, tmp_path):
    X, _ = patients(300)
    given = {"groups": np.arange(300) // 6, "sample_weight": X["age"] if weighted else None}
    model = TreeRegressor(criterion=criterion).fit(X, np.full(300, constant), **given)
    np.testing.assert_allclose(model.predict(X), constant, rtol=1e-14)
    saved_and_sound(model, X, tmp_path / "model.json")
