"""One tree of prunus, XGBoost and LightGBM, from the same partitions in the workers' memory."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from distributed import Client, wait

from bench.cluster.setting import WORKERS, Shape, lazy_table, local_cluster, partition
from bench.results import progress
from bench.timing import median_time
from prunus import TreeClassifier, TreeRegressor

MIN_LEAF = 20
PARTITIONS = 4 * WORKERS
Predict = Callable[[pd.DataFrame], np.ndarray]


def prunus_tree(_: Client, X, y, depth: int, classify: bool) -> Callable[[], tuple[int, Predict]]:
    estimator = TreeClassifier if classify else TreeRegressor
    plain = {"significance": None, "correction": False, "pruning": None, "smoothing": 0}
    model = estimator(**plain, min_samples_leaf=MIN_LEAF, max_depth=depth).fit(X, y)
    predict = (lambda X: model.predict_proba(X)[:, 1]) if classify else model.predict
    return lambda: (model.get_n_leaves(), predict)


def xgboost_tree(client: Client, X, y, depth: int, _: bool) -> Callable[[], tuple[int, Predict]]:
    from xgboost import collective
    from xgboost import dask as xgboost

    settings = {"tree_method": "hist", "eta": 1, "lambda": 0, "base_score": 0}
    settings |= {"max_depth": depth, "min_child_weight": MIN_LEAF, "verbosity": 0}
    booster = xgboost.train(
        client,
        settings,
        xgboost.DaskQuantileDMatrix(client, X, y),
        num_boost_round=1,
        coll_cfg=collective.Config(tracker_host_ip="127.0.0.1"),
    )["booster"]
    return lambda: (booster.get_dump()[0].count("leaf="), booster.inplace_predict)


def lightgbm_tree(client: Client, X, y, depth: int, _: bool) -> Callable[[], tuple[int, Predict]]:
    from lightgbm import DaskLGBMRegressor

    model = DaskLGBMRegressor(
        client=client,
        n_estimators=1,
        learning_rate=1,
        boost_from_average=False,
        max_depth=depth,
        num_leaves=2**depth,
        min_child_samples=MIN_LEAF,
        subsample_for_bin=20_000,  # as in the speed benchmark: as good, and far sooner
        force_col_wise=True,
        tree_learner="data",
        verbose=-1,
    ).fit(X, y)
    booster = model.booster_
    return lambda: (booster.dump_model()["tree_info"][0]["num_leaves"], booster.predict)


LEARNERS = {"prunus": prunus_tree, "XGBoost": xgboost_tree, "LightGBM": lightgbm_tree}


def measure(cells: list[tuple[Shape, int]], growing: tuple[Shape, int]) -> list[dict]:
    """Each cell is a table and a depth. prunus also fits ``growing`` with ten times the rows."""
    # The boosters' messages would otherwise land among the tables.
    with (
        redirect_stdout(sys.stderr),
        local_cluster(4 * 10**9, ("prunus", "xgboost.dask", "lightgbm.dask")) as client,
    ):
        rows = [row for cell in cells for row in _measure_cell(client, *cell, LEARNERS)]
        shape, depth = growing
        for table in (shape, replace(shape, rows=10 * shape.rows)):
            (row,) = _measure_cell(client, table, depth, {"prunus": prunus_tree})
            rows.append(row | {"part": "growth"})
        return rows


def _measure_cell(client: Client, shape: Shape, depth: int, learners: dict) -> list[dict]:
    progress(f"Timing {shape} to depth {depth}")
    table = lazy_table(shape, PARTITIONS)
    X, y = client.persist([table.drop(columns="target"), table["target"]])
    wait([X, y])
    test = partition(10**6, Shape(100_000, shape.classify, shape.few_valued))
    rows = []
    for name, fit in learners.items():
        call = partial(fit, client, X, y, depth, shape.classify)
        leaves, predict = call()()
        errors = predict(test.drop(columns="target")) - test["target"]
        rows.append(
            {"part": "peers", **vars(shape), "depth": depth, "learner": name, "leaves": leaves}
            | {"loss": float(np.mean(errors**2))}
            | median_time(call, warmed=True, longest=1.5)
        )
    return rows
