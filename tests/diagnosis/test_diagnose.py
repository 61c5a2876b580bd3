import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import NotFittedError

import prunus
from prunus import TreeClassifier, TreeRegressor, diagnose

COLUMNS = {
    "cells": "row feature value reason",
    "labels": "row label suggested score",
    "learning_curve": "rows loss se",
    "unexplained": "leaf rows share_of_loss",
    "features": "feature relevant importance p_value",
    "drift": "leaf changed_at before after p_value",
}
AWKWARD = r'$\x <b>"k" $'


def noisy(n):
    rng = np.random.default_rng(4)
    X = pd.DataFrame({"age": rng.integers(20, 70, n), AWKWARD: rng.choice(["north", "south"], n)})
    chance = np.where(X["age"] > 45, np.where(X.index > n / 2, 0.9, 0.4), 0.05)
    y = pd.Series(np.where(rng.random(n) < chance, AWKWARD, "!"), name=AWKWARD)
    X.loc[3, "age"], X.loc[8, AWKWARD] = -999, "nroth"
    return X, y, np.arange(n)


@pytest.fixture(scope="module")
def case():
    X, y, time = noisy(800)
    model = TreeClassifier().fit(X, y)
    return model, X, y, time, diagnose(model, X, y, time)


def everything(result):
    return [result.verdict, *map(str, result.tables().values())]


def test_six_tables_become_frames_of_either_library(case):
    for name, columns in COLUMNS.items():
        table = getattr(case[-1], name)
        assert list(table)[: len(columns.split())] == columns.split()
        assert len(pd.DataFrame(table)) == len(pl.DataFrame(table)) == table.n_rows > 0


def test_it_prints_its_verdict(case):
    assert str(case[-1]).split() == case[-1].verdict.split()
    assert "<b>" not in case[-1]._repr_html_()


@pytest.mark.parametrize("convert", [lambda X: X.iloc[:, ::-1], pl.from_pandas, pa.table])
def test_any_frame_gives_the_same_answer_with_its_own_values(case, convert):
    model, X, y, time, expected = case
    result = diagnose(model, convert(X), y, time)
    assert everything(result) == everything(expected)
    assert list(result.cells["value"]) == [-999, "nroth"]


def test_rows_go_by_position_whatever_the_index(case):
    model, X, y, time, expected = case
    index = X.index[::-1]
    result = diagnose(model, X.set_axis(index), y.set_axis(index), pd.Series(time, index))
    assert everything(result) == everything(expected)


def test_a_misspelling_that_the_model_never_saw_is_found(case):
    _, X, y, *_ = case
    assert "nroth" in list(diagnose(TreeClassifier().fit(X[10:], y[10:]), X, y).cells["value"])


def test_a_loaded_model_gives_the_same_answer_and_stays_unchanged(case, tmp_path):
    model, X, y, time, expected = case
    model.save(tmp_path / "tree.json")
    loaded = prunus.load(tmp_path / "tree.json")
    before = pickle.dumps(loaded), X.copy()
    assert everything(diagnose(loaded, X, y, time)) == everything(expected)
    assert pickle.dumps(loaded) == before[0]
    pd.testing.assert_frame_equal(X, before[1])


def test_leaves_go_by_the_numbers_of_an_edited_model(case):
    model, X, y, time, _ = case
    edited = model.collapse(0).split(0, "age", X, y, at=45)
    result = diagnose(edited, X, y, time)
    old = edited.apply(X[X["age"] > 45])[0]
    assert result.drift["leaf"].tolist() == [old]
    assert result.unexplained["leaf"][0] == old


def test_threads_change_nothing():
    X, y, time = noisy(50_000)
    one, two = (diagnose(TreeClassifier(n_jobs=n).fit(X, y), X, y, time) for n in (1, 2))
    assert one.verdict == two.verdict
    for first, second in zip(one.tables().values(), two.tables().values(), strict=True):
        np.testing.assert_equal(dict(first), dict(second))


def test_figures_and_the_report_keep_names_as_text(case, tmp_path):
    model, *_, result = case
    figures = pickle.loads(pickle.dumps(result)).figures()
    assert list(figures) == ["Learning curve", "Columns", "Change over time"]
    for figure in figures.values():
        figure.savefig(io.BytesIO(), format="png")
    assert AWKWARD in [label.get_text() for label in figures["Columns"].axes[0].get_yticklabels()]
    model.report(tmp_path / "report.html", diagnosis=result)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "nroth" in html
    assert AWKWARD not in html


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1]], [1]),
        ([[1], [2]], [0, 1]),
        ([[1], [2], [3]], [0, 1, 2]),
        (np.arange(200.0).reshape(100, 2), [5] * 100),
        (np.ones((100, 2), bool), [0, 1] * 50),
        (pd.DataFrame({"missing": [None] * 120, "same": "x", "one": 1.0}), [0, 1] * 60),
    ],
    ids=["one row", "two rows", "three classes", "one target", "constant", "empty column"],
)
def test_data_with_nothing_to_learn_gets_a_quiet_verdict(estimator, X, y):
    result = diagnose(estimator().fit(X, y), X, y, np.arange(len(y)))
    assert result.cells.n_rows == result.drift.n_rows == result.features["relevant"].sum() == 0
    assert np.isfinite(result.labels["score"]).all()
    assert result.needs_more_rows == (len(set(y)) > 1 and len(y) < 50)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e90, 0), (1, 1e9)])
def test_the_scale_of_the_numbers_changes_nothing(scale, offset):
    X = np.random.default_rng(5).normal(size=(300, 2))
    y = (3 * (X[:, 0] > 0) + (np.arange(300) >= 100)) * scale + offset
    X = X * scale + offset
    X[7, 1] = np.inf
    result = diagnose(TreeRegressor().fit(X, y), X, y, np.arange(300))
    assert result.cells["row"].tolist() == [7]
    assert result.features["feature"][result.features["relevant"]].tolist() == ["x0"]
    assert abs(result.drift["changed_at"][0] - 100) <= 3


def test_bad_arguments_are_refused(case):
    model, X, y, *_ = case
    with pytest.raises(TypeError, match="model must be"):
        diagnose("tree", X, y)
    with pytest.raises(NotFittedError):
        diagnose(TreeClassifier(), X, y)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        diagnose(model, X, y[1:])
    with pytest.raises(ValueError, match="lacks columns"):
        diagnose(model, X.drop(columns="age"), y)
