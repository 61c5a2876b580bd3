"""Predictions on a Dask collection are lazy, and scores are computed on the workers."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask_tables import few_valued, xy

from prunus import TreeClassifier, TreeRegressor

METHODS = ["predict", "predict_proba", "apply"]


@pytest.mark.parametrize("method", METHODS)
def test_a_frame_gives_a_lazy_series_or_frame(spread, method):
    X, y = xy(few_valued(n_classes=3))
    predict = getattr(TreeClassifier().fit(X, y), method)
    lazy = predict(spread(X[X.columns[::-1]], [0, 1000]))
    assert isinstance(lazy, dd.DataFrame if method == "predict_proba" else dd.Series)
    np.testing.assert_array_equal(lazy.compute(), predict(X))


@pytest.mark.parametrize("method", METHODS)
def test_an_array_gives_a_lazy_array_of_known_shape(client, method):
    X = np.random.default_rng(0).random((500, 3))
    predict = getattr(TreeClassifier().fit(X, X[:, 2] > 0.5), method)
    lazy = predict(da.from_array(X, (200, 2)))
    assert lazy.shape == predict(X).shape
    np.testing.assert_array_equal(lazy.compute(), predict(X))


def test_predictions_can_be_assigned_to_the_frame(client, tmp_path):
    frame = few_valued(1000).assign(**{f"unused {i}": np.arange(1000.0) for i in range(30)})
    dd.from_pandas(frame, npartitions=10).to_parquet(tmp_path)
    lazy, used = dd.read_parquet(tmp_path), ["count", "colour"]
    model = TreeClassifier().fit(frame[used], frame["target"])
    lazy["guess"] = model.predict(lazy[used])
    lazy["risk"] = model.predict_proba(lazy[used])["class 1"]
    found = lazy[["guess", "risk"]].compute()
    assert found["guess"].tolist() == model.predict(frame).tolist()
    assert found["risk"].tolist() == model.predict_proba(frame)[:, 1].tolist()


def test_nothing_is_read_until_asked_but_columns_are_checked(spread):
    X, y = xy(few_valued())
    model = TreeClassifier().fit(X, y)
    unreadable = spread(X).map_partitions(lambda _: 1 / 0, meta=X.iloc[:0])
    assert model.predict(unreadable).npartitions == 3
    with pytest.raises(ValueError, match=r"lacks columns.*'price'"):
        model.predict(unreadable.drop(columns="price"))


@pytest.mark.parametrize(("model", "n_classes"), [(TreeClassifier(), 3), (TreeRegressor(), 0)])
def test_scores_equal_those_of_scikit_learn(spread, model, n_classes):
    model.fit(*xy(few_valued(n_classes=n_classes)))
    frame = few_valued(seed=1, n_classes=n_classes).sort_values("target")
    lazy = spread(frame, [0, 10, 2000])
    assert model.score(*xy(lazy)) == pytest.approx(model.score(*xy(frame)))
    assert model.score(*xy(lazy), lazy["count"]) == pytest.approx(
        model.score(*xy(frame), frame["count"])
    )


def test_durations_are_fitted_and_predicted(spread):
    frame = pd.DataFrame({"x": np.arange(300) % 7})
    frame["target"] = pd.to_timedelta(np.where(frame["x"] > 3, 90, 30), "min")
    X, y = xy(spread(frame))
    model = TreeRegressor(pruning=None, smoothing=0, robust=False).fit(X, y)
    np.testing.assert_array_equal(model.predict(X).compute(), frame["target"])
    assert model.score(X, y) == 1
