"""The methods compared. Each maps a fold to ``{row name: outcome}`` for its test rows."""

import logging
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bench.accuracy.tuned_sklearn import best_settings
from bench.datasets import text_columns, with_categories
from bench.protocol import Fold
from bench.r_peer import RSession, one_hot_above
from prunus.pruning import Significance

DEFAULT = "prunus default"
OURS = {
    DEFAULT: {},
    "prunus level 0.5": {"pruning": Significance(level=0.5)},
    "prunus cost_complexity": {"pruning": "cost_complexity"},
    "prunus reduced_error": {"pruning": "reduced_error"},
    "prunus error_based": {"pruning": "error_based"},
    "prunus forward only": {"pruning": None},
    "prunus textbook forward": {"pruning": None, "correction": False},
    "prunus lookahead": {"lookahead": 1},
}
CLASSES_ONLY = ("prunus error_based",)


class Outcome(NamedTuple):
    leaves: int
    values: np.ndarray  # A column of shares for each class of the set, or predicted numbers.


class Task:
    """What the folds of one set share. Class labels are 0, 1, ...; regression has no classes."""

    def __init__(self, classes: int, folder: Path) -> None:
        self.classes, self._folder = classes, folder

    @cached_property
    def r(self) -> RSession:
        return RSession(self._folder)

    def spread(self, shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Give a column also to the classes that training never saw."""
        return shares @ np.eye(self.classes)[np.asarray(labels, dtype=int)]

    def predict(self, model, X) -> np.ndarray:
        if self.classes:
            return self.spread(model.predict_proba(X), model.classes_)
        return model.predict(X)


def prunus_tree(name: str, fold: Fold, task: Task) -> dict[str, Outcome]:
    import prunus

    estimator = prunus.TreeClassifier if task.classes else prunus.TreeRegressor
    model = estimator(n_jobs=1, **OURS[name]).fit(fold.X_train, fold.y_train)
    return {name: Outcome(model.get_n_leaves(), task.predict(model, fold.X_test))}


def constant(fold: Fold, task: Task) -> dict[str, Outcome]:
    model = (DummyClassifier if task.classes else DummyRegressor)().fit(fold.X_train, fold.y_train)
    return {"constant": Outcome(1, task.predict(model, fold.X_test))}


def one_hot_encoded(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """The training and test columns, as scikit-learn needs them."""
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    text = one_hot, text_columns(fold.X_train)
    encoder = make_column_transformer(text, remainder="passthrough")
    return encoder.fit_transform(fold.X_train).astype(np.float32), encoder.transform(fold.X_test)


def sklearn_tree(fold: Fold, task: Task, tuned: bool) -> dict[str, Outcome]:
    (X, X_test), y = one_hot_encoded(fold), fold.y_train.to_numpy()
    model = (DecisionTreeClassifier if task.classes else DecisionTreeRegressor)(random_state=0)
    settings = {"sklearn default": {}}
    if tuned:
        measures = (" for accuracy", " for Brier") if task.classes else ("",)
        names = [f"sklearn tuned{measure}" for measure in measures]
        settings = dict(zip(names, best_settings(model, X, y), strict=True))
    outcomes = {}
    for name, chosen in settings.items():
        model.set_params(**chosen).fit(X, y)
        outcomes[name] = Outcome(model.get_n_leaves(), task.predict(model, X_test))
    return outcomes


def ydf_cart(fold: Fold, task: Task) -> dict[str, Outcome]:
    import ydf

    ydf.verbose(0)
    logging.getLogger("absl").setLevel(logging.ERROR)  # It warns of each level that is a digit.
    train, test = (
        X.fillna(dict.fromkeys(text_columns(X), "")) for X in (fold.X_train, fold.X_test)
    )
    kind = ydf.Task.CLASSIFICATION if task.classes else ydf.Task.REGRESSION
    # As text, since ydf wants integer labels to leave no class out.
    train["target"] = fold.y_train.astype(str) if task.classes else fold.y_train
    model = ydf.CartLearner("target", task=kind, num_threads=1).train(train)
    values = model.predict(test)
    if task.classes:
        shares = np.c_[1 - values, values] if values.ndim == 1 else values
        values = task.spread(shares, model.label_classes())
    return {"ydf CART": Outcome(len(np.unique(model.predict_leaves(train))), values)}


def send_to_r(fold: Fold, task: Task, most_levels: float) -> None:
    """Set R's ``train`` and ``test``, together so that their factors have the same levels."""
    X = with_categories(pd.concat([fold.X_train, fold.X_test], ignore_index=True))
    y = np.r_[fold.y_train, np.zeros(len(fold.X_test))]
    task.r.send(one_hot_above(X, most_levels), y, task.classes)
    task.r.run(f"split_rows({len(fold.X_train)})")


def rpart(fold: Fold, task: Task) -> dict[str, Outcome]:
    send_to_r(fold, task, 15 if task.classes > 2 else np.inf)
    task.r.set_folds(len(fold.X_train))
    task.r.run("model <- validated_rpart(train)")
    models = {
        "rpart tuned" + " for accuracy" * bool(task.classes): "prune_within(model, 0)",
        "rpart 1se": "prune_within(model, 1)",
    }
    if task.classes:
        models["rpart tuned for Brier"] = "rpart_for_brier(train)"
    return {
        name: Outcome(*task.r.describe(call, "test", task.classes)) for name, call in models.items()
    }


def ctree(fold: Fold, task: Task) -> dict[str, Outcome]:
    send_to_r(fold, task, 10)
    task.r.run("model <- partykit::ctree(y ~ ., train)")
    return {"ctree": Outcome(*task.r.describe("model", "test", task.classes))}


METHODS: dict[str, Callable[[Fold, Task], dict[str, Outcome]]] = {
    **{name: partial(prunus_tree, name) for name in OURS},
    "sklearn default": partial(sklearn_tree, tuned=False),
    "sklearn tuned": partial(sklearn_tree, tuned=True),
    "ydf CART": ydf_cart,
    "rpart": rpart,
    "ctree": ctree,
    "constant": constant,
}
