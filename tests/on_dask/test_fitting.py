"""Continuous columns, cross-validation and lost workers."""

import gc
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from dask_tables import assert_same_tree, continuous, few_valued, xy
from oracles import plain
from sklearn.base import clone

from prunus import TreeClassifier, TreeRegressor
from prunus._dask import partitions
from prunus._dask.blocks import _folds
from prunus._dask.source import ClusterSource


@pytest.mark.parametrize("model", [TreeClassifier(), TreeRegressor()])
def test_a_million_continuous_rows_score_as_in_memory(client, tmp_path, model):
    frame, test = continuous(1_000_000), continuous(300_000, seed=1)
    if isinstance(model, TreeClassifier):
        frame["target"], test["target"] = frame["target"] > 4, test["target"] > 4
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=200_000)
    lazy = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True)
    found = clone(model).fit(*xy(lazy)).score(*xy(test))
    assert found == pytest.approx(clone(model).fit(*xy(frame)).score(*xy(test)), abs=0.002)


def test_cuts_between_ranges_send_rows_where_they_were_counted(spread):
    frame = continuous(20_000)
    frame.loc[::9, "a"], frame.loc[::50, "b"], frame.loc[::2, "c"] = np.nan, -np.inf, 0
    frame["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.pop("tail"), "D")
    model = plain("squared_error", min_samples_leaf=10).fit(*xy(spread(frame, 2)))
    leaves = [node for node in model.tree_ if node.is_leaf]
    by_leaf = frame["target"].groupby(model.apply(xy(frame)[0]))
    assert by_leaf.size().tolist() == [leaf.rows for leaf in leaves]
    assert by_leaf.mean().tolist() == pytest.approx([leaf.prediction for leaf in leaves])


@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error"])
def test_cross_validation_equals_that_in_memory_on_the_same_folds(spread, monkeypatch, pruning):
    jobs, start = [], ClusterSource.__init__
    monkeypatch.setattr(ClusterSource, "__init__", lambda *a: jobs.append(a[2]) or start(*a))
    frame = few_valued(n_classes=3)
    found = TreeClassifier(pruning=pruning, cv=3).fit(*xy(spread(frame, [1, 701, 702])))
    folds = _folds(range(3000), jobs[0])
    assert np.bincount(folds).tolist() == [1000] * 3
    cv = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(3)]
    expected = TreeClassifier(pruning=pruning, cv=cv).fit(*xy(frame))
    assert_same_tree(found, expected)
    for name, column in expected.pruning_path_.items():
        np.testing.assert_allclose(found.pruning_path_[name], column, atol=1e-12)


@pytest.mark.parametrize("n_rows", [1, 3])
def test_defaults_fit_fewer_rows_than_folds(spread, n_rows):
    model = TreeClassifier().fit(*xy(spread(few_valued().head(n_rows), 2)))
    assert model.get_n_leaves() == 1
    assert model.tree_.root.rows == n_rows


def test_a_few_columns_of_many_small_files_stay_lined_up(client, tmp_path):
    frame = few_valued(1000)
    wide = frame.assign(**{f"unused {i}": np.arange(1000.0) for i in range(30)})
    dd.from_pandas(wide, npartitions=10).to_parquet(tmp_path)
    model = TreeClassifier(pruning=None)
    found = clone(model).fit(*xy(dd.read_parquet(tmp_path)[list(frame)]))
    assert_same_tree(found, clone(model).fit(*xy(frame)))


def test_a_shuffle_upstream_keeps_rows_beside_their_targets(client):
    frame = few_valued()
    shuffled = dd.from_pandas(frame, npartitions=3).shuffle("count")
    model = TreeClassifier(pruning=None)
    assert_same_tree(clone(model).fit(*xy(shuffled)), clone(model).fit(*xy(frame)))


def test_killing_a_worker_in_mid_fit_changes_nothing(client, spread, monkeypatch):
    lazy = spread(continuous(20_000), 4)
    expected = TreeRegressor(cv=2).fit(*xy(lazy))
    run, passes, killed = ClusterSource._run_pass, [], []

    def run_and_kill(source, *work):
        passes.append(work)
        if len(passes) == 3:
            (holder, *_) = client.who_has(source._blocks[:1]).popitem()[1]
            killed.append(psutil.Process(client.run(lambda: psutil.Process().pid)[holder]))
            killed[0].kill()
        return run(source, *work)

    monkeypatch.setattr(ClusterSource, "_run_pass", run_and_kill)
    found = TreeRegressor(cv=2).fit(*xy(lazy))
    assert not killed[0].is_running()
    for name, array in expected.tree_.nodes.arrays().items():
        np.testing.assert_array_equal(found.tree_.nodes.arrays()[name], array)
    client.wait_for_workers(2)


def test_waiting_for_results_makes_the_workers_release_memory(client, monkeypatch, tmp_path):
    signal = tmp_path / "released"
    monkeypatch.setattr(partitions, "_PATIENCE", "50ms")
    monkeypatch.setattr(partitions, "release_unused_memory", lambda: signal.touch())

    def stalled():
        return any(signal.exists() or time.sleep(0.05) for _ in range(200))

    assert partitions.Cluster().gather([client.submit(stalled)]) == [True]


def test_a_fit_leaves_nothing_on_the_workers(client, spread):
    model = TreeClassifier(cv=2).fit(*xy(spread(few_valued(500))))
    gc.collect()  # a wait that timed out leaves its futures in a traceback
    for _ in range(200):
        if not any(client.has_what().values()):
            break
        time.sleep(0.05)
    assert model.get_n_leaves() > 1
    assert not any(client.has_what().values())
