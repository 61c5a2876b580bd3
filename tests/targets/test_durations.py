"""A duration as the target is its seconds, and comes back as a duration."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import prunus
from prunus import TreeClassifier, TreeRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.random(300)})
SECONDS = (RNG.gamma(9, 200 + 600 * (X["x"] > 0.5)) + 1).astype(int)
WAITS = SECONDS.astype("timedelta64[s]")


@pytest.mark.parametrize("criterion", ["squared_error", "gamma"])
@pytest.mark.parametrize(
    "y",
    [
        WAITS,
        WAITS.tolist(),
        pd.Series(WAITS.astype("m8[ns]")),
        pl.Series(WAITS.tolist()),
        pa.array(WAITS),
    ],
    ids=["numpy", "list", "pandas", "polars", "arrow"],
)
def test_durations_give_the_tree_of_their_seconds(y, criterion, tmp_path):
    model, twin = (TreeRegressor(criterion=criterion).fit(X, each) for each in (y, SECONDS))
    assert_allclose(model.predict(X) / np.timedelta64(1, "s"), twin.predict(X), atol=1e-6)
    assert model.score(X, y) == twin.score(X, SECONDS)
    assert_array_equal(model.rules()["prediction"], twin.rules()["prediction"])
    model.save(tmp_path / "model.json")
    assert_array_equal(prunus.load(tmp_path / "model.json").predict(X), model.predict(X))


def test_every_call_takes_durations():
    model = TreeRegressor().fit(X, WAITS, X_val=X, y_val=WAITS)
    minutes = round(SECONDS.mean() / 60)
    assert f"mean 1h {minutes - 60}min over 300 rows" in str(model)
    assert model.collapse(0).grow(0, X, WAITS).predict(X).dtype == "timedelta64[us]"
    assert model.validate(X, WAITS).scores["r2"] == model.score(X, WAITS)
    assert list(prunus.diagnose(model, X, WAITS).features["role"]) == ["useful"]


def test_mistakes_with_durations_are_named():
    with pytest.raises(ValueError, match="held durations"):
        TreeRegressor().fit(X, WAITS).score(X, SECONDS)
    with pytest.raises(ValueError, match="held numbers"):
        TreeRegressor().fit(X, SECONDS).score(X, WAITS)
    with pytest.raises(ValueError, match="TreeRegressor"):
        TreeClassifier().fit(X, WAITS)
    with pytest.raises(ValueError, match="missing"):
        TreeRegressor().fit(X, np.append(WAITS[1:], np.timedelta64("NaT", "s")))
    with pytest.raises(ValueError, match="'wait' of X is the target"):
        TreeRegressor().fit(X.assign(wait=WAITS), pd.Series(WAITS, name="wait"))
