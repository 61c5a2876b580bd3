"""On few-valued and categorical data, a cluster grows the tree that one process does."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from dask_tables import assert_same_tree, few_valued, xy
from oracles import plain
from sklearn.base import clone

from prunus import TreeClassifier, TreeRegressor
from prunus._dask import sizes
from prunus._safeguards import finding


@pytest.fixture(autouse=True)
def _no_held_out_time(monkeypatch):
    """A cluster holds out no stretches of time, so the fit in memory must not either."""
    monkeypatch.setattr(finding, "suspect_time", lambda features, target: None)


def check(model, frame, lazy, weights=None):
    def fit(histogram):
        X, y = xy(histogram)
        if weights is None:
            return clone(model).fit(X, y)
        return clone(model).fit(X.drop(columns=weights), y, X[weights])

    expected = fit(frame)
    assert expected.get_n_leaves() > 3
    found = fit(lazy)
    assert_same_tree(found, expected)
    return found, expected


@pytest.mark.parametrize("at", [1, 11, [0, 1, 1, 2, 1500, 3000]])
def test_any_partitioning_gives_the_same_tree(spread, at):
    frame = few_valued()
    check(TreeClassifier(pruning=None, significance=0.5), frame, spread(frame, at))


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (plain(), 2),
        (plain("gini", max_depth=6, min_samples_leaf=0.01), 4),
        (plain(max_leaf_nodes=12), 3),
        (plain("squared_error", min_samples_leaf=20), 0),
        (TreeClassifier(), 2),
        (TreeRegressor(), 0),
        (TreeClassifier(pruning="error_based", criterion="gini", verbose=1), 3),
        (TreeClassifier(pruning="significance", categorical_features=["count"], n_jobs=2), 2),
        (TreeRegressor(pruning=None, max_leaf_nodes=9, optimize=False), 0),
    ],
)
def test_options_mean_what_they_do_in_memory(spread, model, n_classes):
    frame = few_valued(n_classes=n_classes)
    check(model, frame, spread(frame))


def test_levels_classes_and_values_may_be_absent_from_partitions(spread):
    frame = few_valued(n_classes=3).sort_values(["target", "colour"])
    frame.iloc[:700, [1, 3, 6]] = None
    frame.iloc[-1, 6] += pd.Timedelta(hours=5)
    frame["nothing"] = np.nan
    found, expected = check(
        TreeClassifier(pruning=None, costs="balanced"), frame, spread(frame, [700, 1000, 2100])
    )
    np.testing.assert_allclose(found.tree_.target.costs, expected.tree_.target.costs)


def test_unknown_categories_are_matched_by_label(spread):
    frame = few_valued().sort_values("town")
    lazy = spread(frame).astype({"town": "category", "target": "category"})
    assert not lazy["town"].cat.known
    check(TreeClassifier(pruning=None), frame, lazy)


def test_an_identifier_is_never_split_on(spread):
    frame = few_valued().assign(id=[f"row {i}" for i in range(3000)])
    found, _ = check(TreeClassifier(pruning=None, significance=1.0), frame, spread(frame))
    assert found.feature_importances_[-1] == 0


@pytest.mark.parametrize(("n_classes", "frequency"), [(2, False), (3, True), (0, False)])
def test_weights_count_as_in_memory_even_if_a_partition_has_none(spread, n_classes, frequency):
    frame = few_valued(n_classes=n_classes)
    frame["w"] = np.random.default_rng(1).integers(0, 6, 3000) * (np.arange(3000) >= 1000)
    estimator = TreeClassifier if n_classes else TreeRegressor
    check(estimator(pruning=None, frequency_weights=frequency), frame, spread(frame), "w")


@pytest.mark.parametrize(
    ("pruning", "lazy_validation"), [("cost_complexity", True), ("reduced_error", False)]
)
def test_a_validation_set_prunes_as_in_memory(spread, pruning, lazy_validation):
    frame, held_out = few_valued(), few_valued(900, seed=1)
    X_val, y_val = xy(held_out)
    expected = TreeClassifier(pruning=pruning).fit(*xy(frame), X_val=X_val, y_val=y_val)
    X_val, y_val = xy(spread(held_out, [0, 300]) if lazy_validation else held_out)
    found = TreeClassifier(pruning=pruning).fit(*xy(spread(frame)), X_val=X_val, y_val=y_val)
    assert_same_tree(found, expected)


def test_an_extreme_target_does_not_blur_the_other_rows(spread):
    frame = few_valued(n_classes=0)
    frame.loc[frame["count"] == 0, "target"] = 1e18
    check(TreeRegressor(pruning=None), frame, spread(frame))


def test_arrays_work_however_they_are_chunked(client):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (2000, 4)).astype(np.float32)
    y = (X[:, 0] + X[:, 3] + rng.normal(size=2000) > 8).astype(np.int8)
    found = TreeClassifier(pruning=None).fit(da.from_array(X, (700, 3)), da.from_array(y, 450))
    assert_same_tree(found, TreeClassifier(pruning=None).fit(X, y))
    assert found.classes_.dtype == np.int8


def test_histograms_beyond_the_bound_wait_for_a_later_pass(spread, monkeypatch):
    from prunus._dask.source import ClusterSource

    run, histograms, bounds = ClusterSource._run_pass, [], set()

    def counted(source, route, requests):
        histograms.append(sum(request.with_histogram for request in requests.values()))
        bounds.add(source._sizes.histograms)
        return run(source, route, requests)

    monkeypatch.setattr(ClusterSource, "_run_pass", counted)
    monkeypatch.setattr(sizes, "_LEAST_CELLS", 1)
    frame = few_valued()
    check(plain(max_depth=6), frame, spread(frame, 6))
    assert bounds == {max(histograms)}
    assert max(histograms) <= 3  # of 16 on the last level


def test_class_weights_count_as_in_memory_even_if_a_partition_lacks_a_class(spread):
    frame = few_valued().assign(w=np.arange(3000) % 3)
    model = TreeClassifier(pruning=None, max_depth=3, class_weight="balanced")
    check(model, frame, spread(frame, [0, 1, 1500, 3000]), "w")


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_parts_that_repeat_only_across_partitions_give_the_same_tree(spread, zone):
    rng = np.random.default_rng(0)
    moments = pd.date_range("1968-06-01", periods=250, freq="101h", tz=zone)
    at = moments[np.sort(rng.integers(250, size=3000))]
    effect = 1.0 * at.hour.isin([23, 0, 1]) + (at.day_of_week == 6) + (at.month == 12)
    frame = pd.DataFrame({"at": at, "target": effect + rng.normal(0, 0.3, 3000)})
    frame.loc[::50, "at"] = pd.NaT
    found, _ = check(TreeRegressor(pruning=None), frame, spread(frame, 6))
    assert all(f"{part} of at" in found.to_text() for part in ("hour", "weekday", "month"))


def test_text_whose_offset_changes_between_partitions_is_in_utc(spread):
    at = pd.date_range("2021-03-01", periods=240, freq="5h", tz="Europe/Paris")
    frame = pd.DataFrame({"at": at.astype(str), "target": at.tz_convert("UTC").hour // 6})
    found, _ = check(TreeRegressor(pruning=None), frame, spread(frame, 4))
    assert "hour of at (UTC)" in found.to_text()
