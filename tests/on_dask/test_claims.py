"""Deviances and constraints mean on a cluster what they do in memory."""

import numpy as np
import pytest
from dask_tables import assert_same_tree, few_valued
from sklearn.base import clone

from prunus import TreeClassifier, TreeRegressor

SIGNS = {"count": 1, "price": -1, "day": 1, "size": 1}


def fit(model, table):
    X = table.drop(columns=["target", "exposure"])
    return clone(model).fit(X, table["target"], table["exposure"])


def portfolio():
    frame, rng = few_valued(1500, n_classes=0), np.random.default_rng(0)
    exposure = rng.uniform(0.1, 1, 1500)
    claims = rng.poisson(exposure * np.exp(frame["target"] / 2 - 1))
    return frame.assign(target=claims / exposure, exposure=exposure)


@pytest.mark.parametrize(
    "model",
    [
        TreeRegressor(criterion="poisson", monotonic_cst=SIGNS),
        TreeRegressor(criterion="tweedie", min_weight_fraction_leaf=0.02),
        TreeClassifier(monotonic_cst=SIGNS, min_weight_fraction_leaf=0.005),
    ],
)
def test_the_tree_is_the_one_grown_in_memory(spread, model):
    frame = portfolio()
    if isinstance(model, TreeClassifier):
        frame["target"] = frame["target"] > 2
    model.set_params(pruning=None, significance=None)
    found, expected = fit(model, spread(frame)), fit(model, frame)
    assert_same_tree(found, expected)
    np.testing.assert_allclose(found.tree_.estimate, expected.tree_.estimate)


@pytest.mark.parametrize("exposure", [1e-15, 1e-25])
def test_a_claim_on_a_tiny_exposure_gives_the_tree_that_it_does_in_memory(spread, exposure):
    frame, model = portfolio(), TreeRegressor(criterion="poisson")
    frame.loc[0, ["target", "exposure"]] = 1 / exposure, exposure
    found, expected = fit(model, spread(frame)), fit(model, frame)
    assert found.get_n_leaves() > 3
    np.testing.assert_allclose(found.predict(frame), expected.predict(frame), rtol=1e-6)


def test_the_default_keeps_the_total_and_scores_on_the_workers(spread):
    frame = portfolio()
    model, lazy = fit(TreeRegressor(criterion="poisson"), spread(frame)), spread(frame)
    assert model.get_n_leaves() > 3
    assert (model.predict(frame) - frame["target"]) @ frame["exposure"] == pytest.approx(
        0, abs=1e-8
    )
    score = model.score(frame, frame["target"], frame["exposure"])
    assert model.score(lazy, lazy["target"], lazy["exposure"]) == pytest.approx(score)
