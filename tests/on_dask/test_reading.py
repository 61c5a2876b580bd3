"""Partitions are read as a table in memory is."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from prunus import TreeClassifier
from prunus._dask.partitions import Cluster

TABLE = pd.DataFrame(
    {
        "day": pd.date_range("2020-01-01", periods=240).strftime("%Y-%m-%d"),
        **{name: np.arange(240.0) % 7 for name in "abcdef"},
        "y": np.arange(240) >= 100,
    }
)


def test_x_and_y_may_come_from_separate_reads_of_the_same_files(client, tmp_path):
    for part in range(8):
        TABLE[30 * part : 30 * (part + 1)].to_parquet(tmp_path / f"{part}.parquet")
    X = dd.read_parquet(tmp_path, columns=["day", "a", "b"])
    y = dd.read_parquet(tmp_path, columns=["y"])["y"]
    model = TreeClassifier(pruning=None).fit(X, y)
    assert model.tree_.schema.columns[0].kind == "date"
    assert model.score(X, y) == 1


def test_fractions_declared_as_categories_are_classes(spread):
    table = spread(TABLE.assign(y=(TABLE["y"] + 0.5).astype("category")), 2)
    model = TreeClassifier(pruning=None).fit(table[["day"]], table["y"])
    assert model.classes_.tolist() == [0.5, 1.5]


def test_the_target_among_the_columns_is_refused(spread):
    table = spread(TABLE, 2)
    with pytest.raises(ValueError, match="'y' of X is the target"):
        TreeClassifier().fit(table, table["y"])


def test_the_memory_of_all_workers_is_asked_for(client, monkeypatch):
    def listing(_, n_workers=5):
        workers = [{"memory_limit": 10 - i, "nthreads": 1} for i in range(8)]
        return {"workers": dict(enumerate(workers if n_workers < 0 else workers[:n_workers]))}

    monkeypatch.setattr(Client, "scheduler_info", listing)
    assert Cluster().thread_memory == 3
