"""What an error, a warning, a printout or the manual offers as code gives the right answer."""

import io
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import ENGINES
from kinds import of_kind, patients
from scipy import sparse
from sklearn.ensemble import BaggingRegressor
from sklearn.model_selection import GridSearchCV

from prunus import TreeClassifier, TreeRegressor
from prunus.pruning import CostComplexity

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, SCORE = patients(600)
AGE, Y = X[["age"]], SCORE + np.random.default_rng(1).normal(0, 0.3, 600)
EXPECTED = TreeRegressor().fit(AGE, Y).predict(AGE)


def complaint(call):
    """The text of the error, or of the first warning."""
    with pytest.raises((ValueError, TypeError, Warning)) as caught:
        call()
    return str(caught.value)


SPARSE = AGE.astype(pd.SparseDtype(float, 0))
# What was passed, the code that the message must hold, and that code at work.
INPUTS = {
    "series": (
        X["age"],
        Y,
        "np.asarray(X).reshape(-1, 1)",
        lambda X, y: (np.asarray(X).reshape(-1, 1), y),
    ),
    "frame as y": (AGE, Y.to_frame(), "np.ravel(y)", lambda X, y: (X, np.ravel(y))),
    "reordered": (AGE, Y[::-1], "y.loc[X.index]", lambda X, y: (X, y.loc[X.index])),
    "relabelled": (AGE, Y.set_axis(Y.index[::-1]), "y.to_numpy()", lambda X, y: (X, y.to_numpy())),
    "sparse frame": (SPARSE, Y, "X.sparse.to_coo()", lambda X, y: (X.sparse.to_coo(), y)),
    "sparse column": (SPARSE, Y, ".sparse.to_dense()", lambda X, y: (X.sparse.to_dense(), y)),
    "sparse y": (AGE, sparse.coo_array(Y.to_numpy()), "y.toarray()", lambda X, y: (X, y.toarray())),
    "lazy": (pl.from_pandas(AGE).lazy(), Y, "collect", lambda X, y: (X.collect(), y)),
}


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_that_is_mended_as_told_gives_the_usual_tree(name):
    rows, y, code, mend = INPUTS[name]
    assert code in complaint(lambda: TreeRegressor().fit(rows, y))
    rows, y = mend(rows, y)
    np.testing.assert_allclose(TreeRegressor().fit(rows, y).predict(rows), EXPECTED)


def test_labels_that_repeat_are_not_offered_for_pairing():
    rows, y = AGE.set_axis(X.index // 2), Y.set_axis(X.index[::-1] // 2)
    assert ".loc" not in complaint(lambda: TreeRegressor().fit(rows, y))


def test_dates_that_are_parsed_as_told_are_cut_in_time():
    days = pd.date_range("2020-01-01", periods=300)
    rows, y = pd.DataFrame({"day": days.strftime("%d/%m/%Y")}), days > "2020-04-03"
    assert "to_datetime(column, format=" in complaint(lambda: TreeClassifier().fit(rows, y))
    parsed = rows.assign(day=pd.to_datetime(rows["day"], format="%d/%m/%Y"))
    assert TreeClassifier().fit(parsed, y).rules()["rule"][0] == "day <= 2020-04-03"


def test_a_file_that_is_read_as_told_keeps_its_level_and_its_gaps():
    rows = X[["marker"]].assign(stage=X["stage"].replace("III", "None"))
    model, text = TreeRegressor().fit(rows, Y), rows.to_csv(index=False)
    message = complaint(lambda: model.predict(pd.read_csv(io.StringIO(text))))
    assert "keep_default_na=False, na_values=['']" in message
    read = pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])
    np.testing.assert_array_equal(model.predict(read), model.predict(rows))


@pytest.mark.parametrize("kind", ["two classes", "mean", "median"])
def test_a_toy_table_is_fitted_in_full(kind):
    model, given = of_kind(kind, np.zeros(12))
    rows = X[["age", "noise"]][:12]
    told = "significance=None, correction=False, pruning=None, smoothing=0 and min_samples_leaf=1"
    assert told in str(model.fit(rows, **given))
    model.set_params(significance=None, correction=False, pruning=None, min_samples_leaf=1)
    model.set_params(smoothing=0).fit(rows, **given)
    np.testing.assert_allclose(model.predict(rows), given["y"])


def test_what_replaces_the_parameters_of_scikit_learn_works():
    assert "pruning__alpha in a grid" in complaint(lambda: TreeRegressor(ccp_alpha=0.1))
    search = GridSearchCV(TreeRegressor(), {"pruning__alpha": [9, 0.01]}, cv=2).fit(X, Y)
    fixed = TreeRegressor(pruning=CostComplexity(alpha=0.01)).fit(X, Y)
    np.testing.assert_array_equal(search.predict(X), fixed.predict(X))
    assert "significance=0.01" in complaint(lambda: TreeRegressor(min_impurity_decrease=0.1))
    nodes = TreeRegressor(significance=0.01).fit(X, Y).nodes()
    assert nodes["p_value"][~nodes["is_leaf"]].max() < 0.01
    assert "BaggingRegressor" in complaint(lambda: TreeRegressor(max_features=2))
    numbers = X[["age", "marker", "noise"]]
    bag = BaggingRegressor(TreeRegressor(), max_features=2, random_state=0).fit(numbers, Y)
    assert bag.score(numbers, Y) > 0.5


def test_the_pruners_that_are_offered_for_numbers_prune_them():
    message = complaint(lambda: TreeRegressor(pruning="error_based").fit(X, Y))
    for name in "cost_complexity", "reduced_error", "significance":
        assert repr(name) in message
        assert TreeRegressor(pruning=name).fit(X, Y).score(X, Y) > 0.9


def test_one_leaf_gets_branches_as_told():
    model = TreeRegressor(pruning=CostComplexity(alpha=9)).fit(X, Y)
    assert "pruning=None" in str(model)
    collapsed = model.set_params(pruning=None).fit(X, Y).collapse(0)
    assert "grow()" in str(collapsed)
    np.testing.assert_allclose(collapsed.grow(0, X, Y).predict(X), model.predict(X))


def test_an_identifier_is_split_on_as_told():
    rows, y = pd.DataFrame({"id": X.index, "noise": X["noise"]}), X.index > 200
    assert "rename the column or pass robust=False" in str(TreeClassifier().fit(rows, y))
    assert TreeClassifier(robust=False).fit(rows, y).score(rows, y) == 1
    renamed = rows.rename(columns={"id": "day"})
    assert TreeClassifier().fit(renamed, y).score(renamed, y) == 1


def test_a_prefix_ends_a_clash_of_names(tmp_path):
    table = pl.DataFrame({"leaf": X["age"]}).to_arrow()
    model = TreeRegressor().fit(table, Y)
    for export in lambda: model.to_sql("data"), lambda: model.to_onnx(tmp_path / "tree.onnx"):
        assert "prefix='tree_'" in complaint(export)
    model.to_onnx(tmp_path / "tree.onnx", prefix="tree_")
    served = ENGINES["duckdb"](table, model.to_sql("data", prefix="tree_"))
    np.testing.assert_allclose([row[2] for row in served], EXPECTED)


def test_local_times_without_a_zone_are_served_by_sqlite():
    at = pd.Series(pd.date_range("2021-03-01", periods=2000, freq="h", tz="Europe/Paris"))
    y = (at.dt.hour == 5).to_numpy()
    zoned = TreeClassifier().fit(pd.DataFrame({"at": at}), y)
    assert "local times without a zone" in complaint(lambda: zoned.to_sql("data", "sqlite"))
    table = pl.DataFrame({"at": at.dt.tz_localize(None)}).to_arrow()
    served = ENGINES["sqlite"](table, TreeClassifier().fit(table, y).to_sql("data", "sqlite"))
    assert [row[2] for row in served] == y.tolist()


def test_a_figure_of_ones_own_keeps_its_text_as_the_manual_says():
    svg = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure = plt.Figure()
        TreeRegressor(max_depth=1).fit(X, Y).plot(ax=figure.gca())
        figure.savefig(svg, format="svg")
    assert re.search("<text[^>]*>age", svg.getvalue())
