"""Each learner at its best settings for one tree on one thread.

A learner function puts the data in its native form, which is not timed. Its ``fit`` is timed, and
includes binning and any encoding of text. Its ``describe`` gives the leaves and the fitted values.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bench.protocol import INNER_FOLDS
from bench.r_peer import RSession, one_hot_above
from bench.speed.cells import Limits
from bench.speed.tables import Problem, as_numbers

PLAIN = {"significance": None, "correction": False, "pruning": None, "smoothing": 0}


class Learner(NamedTuple):
    fit: Callable[[], Any]
    describe: Callable[[Any], tuple[int, np.ndarray]]


def tree_settings(problem: Problem, limits: Limits) -> dict[str, Any]:
    """The limits in the words that prunus and scikit-learn share."""
    return {
        "criterion": limits.criterion if problem.classes or limits.poisson else "squared_error",
        "max_depth": limits.depth,
        "min_samples_leaf": limits.min_leaf,
        "max_leaf_nodes": limits.leaves,
    }


def prunus_model(problem: Problem, limits: Limits | None, n_jobs: int = 1):
    """The plain tree within ``limits``, or with none the default tree."""
    import prunus

    estimator = prunus.TreeClassifier if problem.classes else prunus.TreeRegressor
    settings = {} if limits is None else PLAIN | tree_settings(problem, limits)
    return estimator(n_jobs=n_jobs, **settings)


def sklearn_model(problem: Problem, limits: Limits | None):
    estimator = DecisionTreeClassifier if problem.classes else DecisionTreeRegressor
    return estimator(random_state=0, **({} if limits is None else tree_settings(problem, limits)))


def user_table(problem: Problem):
    if not problem.polars:
        return problem.X
    import polars

    return polars.from_pandas(problem.X)


def _describe_estimator(model, X) -> tuple[int, np.ndarray]:
    return model.get_n_leaves(), getattr(model, "predict_proba", model.predict)(X)


def prunus_tree(problem: Problem, limits: Limits | None) -> Learner:
    X, y = user_table(problem), problem.y if problem.raw_target is None else problem.raw_target
    return Learner(
        lambda: prunus_model(problem, limits).fit(X, y, problem.weights),
        lambda model: _describe_estimator(model, X),
    )


def sklearn_tree(problem: Problem, limits: Limits | None) -> Learner:
    def fit():
        X, _ = as_numbers(problem.X)
        return sklearn_model(problem, limits).fit(X, problem.y, problem.weights)

    return Learner(fit, lambda model: _describe_estimator(model, as_numbers(problem.X)[0]))


def sklearn_on_codes(problem: Problem, _: None) -> Learner:
    """One unpruned fit, on a float32 array whose text was coded beforehand."""
    return sklearn_tree(replace(problem, X=as_numbers(problem.X)[0]), None)


def sklearn_grid(problem: Problem, _: None) -> Learner:
    """Eight alphas by five folds. Five rows a leaf and a fixed grid both save it much time."""

    def fit():
        alphas = np.geomspace(1e-5, 1e-2, 8) * (1 if problem.classes else problem.y.var())
        model = sklearn_model(problem, None).set_params(min_samples_leaf=5)
        search = GridSearchCV(model, {"ccp_alpha": alphas}, cv=INNER_FOLDS)
        return search.fit(as_numbers(problem.X)[0], problem.y).best_estimator_

    return sklearn_tree(problem, None)._replace(fit=fit)


# The boosters fit squared error to two classes coded 0 and 1. That is their cheapest objective,
# its splits are Gini's, and with no shrinkage or penalty their leaves hold the class shares.


def lightgbm_tree(problem: Problem, limits: Limits, layout: str) -> Learner:
    import lightgbm

    most_leaves = min(len(problem.y) // limits.min_leaf, 2 ** min(limits.depth or 17, 17))
    settings = {
        "objective": "l2",
        "metric": "None",
        "learning_rate": 1,
        "boost_from_average": False,
        "num_leaves": limits.leaves or max(most_leaves, 2),
        "max_depth": limits.depth or -1,
        "min_data_in_leaf": limits.min_leaf,
        "min_gain_to_split": 1e-9,
        "min_data_per_group": 1,
        "max_cat_threshold": 10_000,
        "cat_l2": 0,
        "cat_smooth": 1,
        "feature_pre_filter": True,
        # A tenth of the usual sample bins numbers as well and far sooner, but loses rare levels.
        "bin_construct_sample_cnt": 200_000 if _most_levels(problem.X) > 255 else 20_000,
        f"force_{layout}_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    if limits.poisson:
        settings |= {"objective": "poisson", "boost_from_average": True, "max_delta_step": 0.7}
    y = problem.y.astype(np.float32)

    def fit():
        X, coded = as_numbers(problem.X)
        data = lightgbm.Dataset(X, y, weight=problem.weights, categorical_feature=coded)
        # Keeping the booster spares a round trip of the model through text.
        return lightgbm.train(settings, data, num_boost_round=1, keep_training_booster=True)

    def describe(booster):
        X, _ = as_numbers(problem.X)
        return int(booster.predict(X, pred_leaf=True).max()) + 1, booster.predict(X)

    return Learner(fit, describe)


def _most_levels(X: np.ndarray | pd.DataFrame) -> float:
    numbers, coded = as_numbers(X)
    return 1 + np.nanmax(numbers[:, coded], initial=0)


def xgboost_tree(problem: Problem, limits: Limits) -> Learner:
    import xgboost

    settings = {
        "objective": "reg:squarederror",
        "tree_method": "hist",
        "eta": 1,
        "lambda": 0,
        "base_score": 0,
        "max_depth": limits.depth or 0,
        "max_leaves": limits.leaves or 0,
        "grow_policy": "lossguide" if limits.leaves else "depthwise",
        "min_child_weight": limits.min_leaf
        * np.mean(1 if problem.weights is None else problem.weights),
        "max_cat_to_onehot": 1,
        "max_cat_threshold": 10_000,
        "nthread": 1,
    }
    if limits.poisson:  # The least weight of a leaf is one of hessians: rate × e ** max_delta_step.
        rate = np.average(problem.y, weights=problem.weights)
        settings |= {"objective": "count:poisson", "base_score": rate, "max_delta_step": 0.7}
        settings["min_child_weight"] *= rate * np.exp(0.7)
    y = problem.y.astype(np.float32)

    def fit():
        X, coded = as_numbers(problem.X)
        types = ["c" if i in coded else "q" for i in range(X.shape[1])] if coded else None
        data = xgboost.QuantileDMatrix(
            X, y, weight=problem.weights, feature_types=types, enable_categorical=True, nthread=1
        )
        return xgboost.train(settings, data, num_boost_round=1)

    def describe(booster):
        return booster.get_dump()[0].count("leaf="), booster.inplace_predict(
            as_numbers(problem.X)[0]
        )

    return Learner(fit, describe)


def ydf_tree(problem: Problem, limits: Limits, binned: bool) -> Learner:
    import ydf

    ydf.verbose(0)
    logging.getLogger("absl").setLevel(logging.ERROR)
    data = {f"x{i}": _ydf_column(c) for i, (_, c) in enumerate(pd.DataFrame(problem.X).items())}
    data["y"] = problem.y
    settings = {
        "task": ydf.Task.CLASSIFICATION if problem.classes else ydf.Task.REGRESSION,
        "max_depth": limits.depth + 1 if limits.depth else -1,  # ydf counts the root as a level.
        "min_examples": limits.min_leaf,
        "validation_ratio": 0.0,
        "sorting_strategy": "PRESORT",
        "discretize_numerical_columns": binned,
        "max_vocab_count": -1,
        "min_vocab_frequency": 1,
        "num_threads": 1,
    }
    if problem.weights is not None:
        data["weight"], settings["weights"] = problem.weights, "weight"
    if limits.leaves:
        settings |= {"growing_strategy": "BEST_FIRST_GLOBAL", "max_num_nodes": limits.leaves}

    def describe(model):
        return len(np.unique(model.predict_leaves(data))), model.predict(data)

    return Learner(lambda: ydf.CartLearner("y", **settings).train(data), describe)


def _ydf_column(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return np.ascontiguousarray(column, np.float32)
    return column.astype(object).fillna("").to_numpy().astype("S")


def rpart_tree(problem: Problem, limits: Limits | None, folder: Path) -> Learner:
    """The plain tree within ``limits``, or with none the tree chosen by cross-validation."""
    session, X = RSession(folder), pd.DataFrame(problem.X)
    X = one_hot_above(X, 15) if problem.classes > 2 else X
    session.send(X, problem.y, problem.classes, problem.weights)
    if limits is None:
        session.set_folds(len(X))
        call = "prune_within(validated_rpart(rows_sent), 0)"
    else:
        split = "information" if limits.criterion == "entropy" else limits.criterion
        call = f'plain_rpart(rows_sent, "{split}", {limits.depth or 30}, {limits.min_leaf})'
    return Learner(
        lambda: session.run(f"model <- {call}"),
        lambda _: session.describe("model", "rows_sent", problem.classes),
    )


def plain_peers(problem: Problem, limits: Limits, folder: Path) -> list[tuple[str, Callable]]:
    """The peers that can grow this tree. One listed twice is credited with its faster setting."""
    peers = []
    if problem.classes <= 2:  # With more, the boosters grow a tree a class.
        peers += [("lightgbm", partial(lightgbm_tree, layout=way)) for way in ("col", "row")]
        peers.append(("xgboost", xgboost_tree))
    if not limits.poisson:
        peers += [("ydf", partial(ydf_tree, binned=binned)) for binned in (True, False)]
    peers.append(("sklearn", sklearn_tree))
    if limits.leaves is None:
        peers.append(("rpart", partial(rpart_tree, folder=folder)))
    return peers
