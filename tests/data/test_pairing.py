"""X and y belong together, and whatever y a fit takes, every call takes."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit, cross_val_score

from prunus import TreeClassifier, TreeRegressor, diagnose

pytestmark = pytest.mark.filterwarnings("error")

X = pd.DataFrame({"x": np.arange(60.0) % 12, "kind": ["a", "b"] * 30})
HIGH = pd.Series(X["x"].to_numpy() > 5, name="high")


def test_an_index_in_another_order_gives_a_warning():
    model = TreeClassifier().fit(X, HIGH)
    for call in (TreeClassifier().fit, model.score, model.validate, partial(model.candidates, 0)):
        with pytest.warns(UserWarning, match="X and y have the same index labels in another order"):
            call(X, HIGH[::-1])
    with pytest.warns(UserWarning, match="X and sample_weight have"):
        TreeClassifier().fit(X, HIGH, X["x"][::-1] + 1)
    assert model.fit(X[::-1], HIGH[::-1]).score(X, HIGH.set_axis(X.index + 1)) == 1


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(("model", "name"), [(TreeClassifier, "kind"), (TreeRegressor, "x")])
def test_the_target_among_the_columns_is_refused(convert, model, name):
    table = convert(X)
    with pytest.raises(ValueError, match=f"'{name}' of X is the target"):
        model().fit(table, table[name])
    with pytest.warns(UserWarning, match=f"'{name}' of X is the target"):
        model().fit(table, X[name].to_numpy())


def test_the_target_among_numbered_columns_is_refused():
    table = X.set_axis([0, 1], axis=1)
    with pytest.raises(ValueError, match="'x1' of X is the target"):
        TreeClassifier().fit(table, table[1])


def test_checks_of_a_tree_take_an_unused_column_of_another_type():
    model, changed = TreeClassifier().fit(X, HIGH), X.assign(kind=X.index % 2)
    assert "kind" in diagnose(model, changed, HIGH).features["feature"]
    assert model.stability(changed, HIGH, n_resamples=2)["share"].tolist() == [1]


def test_a_target_that_only_inherits_a_name_is_taken():
    assert TreeClassifier().fit(X, X["x"] > 5).score(X, HIGH) == 1


@pytest.mark.parametrize(
    "y",
    [
        HIGH.astype(object),
        HIGH.astype(int).astype(object),
        HIGH.astype("boolean"),
        pd.cut(X["x"], [-1, 5, 11]),
        (HIGH + 0.1).astype("category"),
    ],
    ids=["object flags", "object integers", "nullable", "bins", "fractions"],
)
def test_every_call_takes_the_target_that_fit_takes(y):
    model = TreeClassifier(cv=StratifiedKFold(3)).fit(X, y)
    assert model.score(X, y) == model.score(X, model.predict(X)) == 1
    assert model.validate(X, y).scores["accuracy"] == 1
    assert model.fit(X, y, X_val=X, y_val=y).get_n_leaves() == 2


def test_classes_are_matched_by_the_rule_for_labels():
    model = TreeClassifier().fit(X, HIGH.map({False: "01", True: "A"}))
    assert model.score(X[:6], [1] * 6) == 1


def test_costs_may_name_a_class_that_an_early_fold_lacks():
    y = np.where(HIGH & (X.index > 30), "late", "on time")
    model = TreeClassifier(costs={"late": 5, ("on time", "late"): 2})
    with pytest.warns(UserWarning, match="costs has the unknown class 'late'"):
        scores = cross_val_score(model, X, y, cv=TimeSeriesSplit(2), error_score="raise")
    assert scores[0] == np.mean(y[20:40] == "on time")
