"""The ONNX file, run on onnxruntime, is the same function as the model."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from engines import onnx_session
from oracles import KINDS, TASKS, flights, plain, random_table
from random_trees import as_model, build, chain, random_rows, random_tree

from prunus import TreeClassifier, TreeRegressor
from prunus.tree.schema import Column

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tree.onnx"


def as_input(column, is_text):
    if is_text:
        return column.to_numpy(object)
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(1, "us")
    return column.to_numpy(float, na_value=np.nan)


def run(path, X):
    onnx.checker.check_model(path, full_check=True)
    session = onnx_session(path)
    feed = {i.name: as_input(X[i.name], "string" in i.type) for i in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_agrees(model, X, path):
    model.to_onnx(path)
    expected = {"leaf": model.apply(X), "prediction": model.predict(X)}
    if isinstance(model, TreeClassifier):
        expected["probabilities"] = model.predict_proba(X)
    outputs = run(path, X)
    assert list(outputs) == list(expected)
    for name, values in expected.items():
        assert outputs[name].tolist() == values.tolist()
    leaves = onnx_session(path).run(["leaf"], model.onnx_inputs(X))[0]
    assert leaves.tolist() == expected["leaf"].tolist()


@pytest.mark.parametrize("seed", range(8))
def test_rows_at_the_cuts_with_missing_values_and_unseen_levels_reach_their_leaves(seed, path):
    X = pd.DataFrame(random_rows(500, seed))
    X["day"] = pd.to_datetime(X["day"])
    tree = random_tree(1 + 9 * seed, seed, classes=[None, ("no", "yes"), (3, 1, 2)][seed % 3])
    assert_agrees(as_model(tree), X, path)


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [*TASKS, ("poisson", 0), ("gamma", 0), ("tweedie", 0)]
)
def test_fitted_trees_agree_for_every_criterion(criterion, n_classes, path):
    X, y = random_table(1, 400, KINDS, n_classes, missing=0.1)
    new, _ = random_table(2, 400, KINDS, n_classes, missing=0.3)
    estimator = TreeClassifier if n_classes else TreeRegressor
    model = estimator(criterion=criterion, correction=False, significance=None, pruning=None)
    assert_agrees(model.fit(X, y if n_classes else np.exp(y)), pd.concat([X, new]), path)


def test_the_inputs_are_the_columns_used_and_the_operators_are_standard(path):
    X, y = flights()
    model = TreeClassifier(costs="balanced", max_depth=4, pruning=None).fit(X, y)
    for rows in X, X[:1], X[:0]:
        assert_agrees(model, rows, path)
    saved = onnx.load(path)
    assert {i.name for i in saved.graph.input} == {node.feature for node in model.tree_} - {None}
    assert {opset.domain for opset in saved.opset_import} == {"", "ai.onnx.ml"}
    assert json.loads(saved.metadata_props[0].value) == model.classes_.tolist()


def test_a_tree_of_depth_1500_agrees(path):
    assert_agrees(as_model(chain(1500)), pd.DataFrame({"x": [0, 750.5, 1499, 1500, None]}), path)


@pytest.mark.parametrize(
    "levels",
    [(False, True), (-1.5, 0, 0.1), (2**53 + 1, 2**53 + 2), (7, "a"), ("", "None", "a\0", "é")],
    ids=str,
)
def test_labels_of_every_type_keep_their_own_level(levels, path):
    X = pd.DataFrame({"_0": pd.Series([*levels, np.nan] * 5, dtype=object)})
    model = plain("squared_error", categorical_features=["_0"]).fit(X, X.index % (len(levels) + 1))
    assert model.get_n_leaves() == len(levels) + 1
    assert_agrees(model, X, path)


@pytest.mark.parametrize(
    ("trained", "served"),
    [
        ([0.1, 0.2, 0.7], [*np.float32([0.1, 0.2, 0.7]).tolist(), 0.2001]),
        (["(0, 18]", "(18, 65]", "(65, 99]"], ["(0.0, 18.0]", "(18.0, 65.0]", "(65.0, 99.0]"]),
        (["A/5", "5001", "007"], ["A/5", 5001, "007", "7"]),
    ],
)
def test_a_level_is_found_under_its_other_spellings(trained, served, path):
    model = plain(categorical_features=["x"]).fit(pd.DataFrame({"x": trained}), [0, 1, 2])
    X = pd.DataFrame({"x": served})
    assert model.predict(X)[:3].tolist() == [0, 1, 2]
    assert_agrees(model, X, path)


def test_dates_that_were_iso_text_are_passed_as_microseconds(path):
    X = pd.DataFrame({"x": ["2024-02-28", "2024-02-29", "2024-03-01", None] * 3})
    model = plain().fit(X, [0, 1, 2, 3] * 3)
    model.to_onnx(path)
    assert run(path, X.apply(pd.to_datetime))["prediction"].tolist() == [0, 1, 2, 3] * 3


@pytest.mark.parametrize("missing", ["", None, np.nan, pd.NA])
def test_missing_text_is_empty_or_as_python_holds_it(missing, path):
    as_model(build([(0, [1], False), None, None], [Column("x", "category", ("a", "b"))])).to_onnx(
        path
    )
    X = pd.DataFrame({"x": pd.Series([missing, "unseen"], dtype=object)})
    assert run(path, X)["leaf"].tolist() == [2, 1]


@pytest.mark.parametrize(
    "classes",
    [[False, True], [0.0, 1.0], ["0", "1"], [2**62, 2**62 + 1], [2**63 + 1, 2**63 + 2]],
)
def test_classes_keep_their_type(classes, path):
    X = pd.DataFrame({"x": [2.0, 3.0]})
    assert_agrees(plain().fit(X, classes), X, path)
    assert list(map(type, run(path, X)["prediction"].tolist())) == list(map(type, classes))


def test_classes_on_both_sides_of_int64_stay_exact(path):
    X = pd.DataFrame({"x": [2.0, 3.0]})
    assert_agrees(plain().fit(X, np.array([1, 2**63 + 1], np.uint64)), X, path)
    assert json.loads(onnx.load(path).metadata_props[0].value) == [1, 2**63 + 1]


def test_one_leaf_counts_the_rows_of_an_empty_column_as_doubles(path):
    X = pd.DataFrame({"empty": [np.nan] * 4, "x": 1.0})
    model = TreeClassifier().fit(X, [0, 1, 0, 0])
    assert_agrees(model, X, path)
    assert [item.type for item in onnx_session(path).get_inputs()] == ["tensor(double)"]
    assert model.onnx_inputs(X.assign(empty="text"))["empty"].shape == (4,)


def test_a_column_with_an_outputs_name_needs_a_prefix(path):
    X = pd.DataFrame({"leaf": [2.0, 3.0]})
    model = plain().fit(X, [0, 1])
    with pytest.raises(ValueError, match=r"'leaf'.*prefix"):
        model.to_onnx(path)
    assert not path.exists()
    model.to_onnx(path, prefix="tree_")
    assert run(path, X)["tree_leaf"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("column", "message"),
    [(Column(""), "empty name"), (Column("x", "ordered", ("", "nan", "None", "<NA>")), "missing")],
)
def test_what_onnx_cannot_express_is_refused(column, message, path):
    with pytest.raises(ValueError, match=message):
        as_model(build([(0, 0.5, False), None, None], [column])).to_onnx(path)
