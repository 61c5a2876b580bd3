"""Predictions on a Dask collection are lazy, and scores are computed on the workers."""

import dask.array as da
import numpy as np
import pytest
from cluster_tables import few_valued, xy

from prunus import TreeClassifier, TreeRegressor

METHODS = ["predict", "predict_proba", "apply"]


@pytest.mark.parametrize("method", METHODS)
def test_a_frame_gives_a_lazy_array(spread, method):
    X, y = xy(few_valued(n_classes=3))
    predict = getattr(TreeClassifier().fit(X, y), method)
    lazy = predict(spread(X[X.columns[::-1]], [0, 1000]))
    assert isinstance(lazy, da.Array)
    assert lazy.dtype == predict(X).dtype
    np.testing.assert_array_equal(lazy.compute(), predict(X))


@pytest.mark.parametrize("method", METHODS)
def test_an_array_gives_a_lazy_array_of_known_shape(client, method):
    X = np.random.default_rng(0).random((500, 3))
    predict = getattr(TreeClassifier().fit(X, X[:, 2] > 0.5), method)
    lazy = predict(da.from_array(X, (200, 2)))
    assert lazy.shape == predict(X).shape
    np.testing.assert_array_equal(lazy.compute(), predict(X))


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
