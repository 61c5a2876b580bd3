"""SurvivalTree as users call it: its target, scikit-learn's tools, edits and exports."""

import json
import pickle
from datetime import timedelta

import dask.dataframe as dd
import duckdb
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from cohorts import cohort
from engines import onnx_session
from oracles import ROOT
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import prunus
from prunus import SurvivalTree, TreeClassifier, TreeRegressor

X, y = cohort()
STRUCTURED = y.to_records(index=False).view(np.ndarray)


@pytest.fixture(scope="module")
def model():
    return SurvivalTree().fit(X, y)


@pytest.mark.parametrize(
    "given",
    [
        y[["time", "event"]],
        y.astype(int),
        y.convert_dtypes(),
        y.to_numpy(),
        y.to_numpy(float),
        y.to_numpy().tolist(),
        STRUCTURED,
        pl.from_pandas(y),
        pa.table(y),
        y.assign(time=pd.to_timedelta(y.time, unit="D")),
    ],
    ids=range(10),
)
def test_every_form_of_y_gives_the_same_tree(model, given):
    other = SurvivalTree().fit(X, given)
    np.testing.assert_array_equal(other.predict(X), model.predict(X))
    assert other.score(X, given) == model.score(X, y)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (y.assign(time=y.time - 1), "'time' of y holds a negative time"),
        (y.assign(time=y.time.shift()), "'time' of y is missing"),
        (y.assign(event=y.event.shift()), "'event' of y is missing"),
        (y.assign(time=y.time.replace(3, np.inf)), "infinity"),
        (y.assign(time=pd.to_datetime(y.time, unit="D")), "subtract"),
        (y.assign(event=False), "no events"),
        (y.assign(event=y.event + 1), "holds 1, 2. Pass the value"),
        (y.assign(time=y.time > 3).astype(int), "either could be the event"),
        (y.time, "two columns"),
        (y[1:], "inconsistent numbers"),
    ],
    ids=range(10),
)
def test_a_bad_y_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        SurvivalTree().fit(X, given)


def test_other_mistakes_are_named(model):
    with pytest.raises(ValueError, match="no events"):
        SurvivalTree().fit(X, y, ~y.event)
    with pytest.raises(ValueError, match="no events"):
        model.refit(X, y.assign(event=False))
    with pytest.raises(ValueError, match="'time' of X is the target"):
        SurvivalTree().fit(X.assign(time=y.time), y)
    with pytest.warns(UserWarning, match="suggests the opposite"):
        SurvivalTree().fit(X, y.rename(columns={"event": "censored"}))
    for times, message in (([-1], "negative"), ([np.nan], "missing"), (timedelta(1), "numbers")):
        with pytest.raises(ValueError, match=message):
            model.predict_survival(X, times)


@pytest.mark.parametrize("given", [y, STRUCTURED], ids=["frame", "structured"])
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_other_estimators_point_here(estimator, given):
    with pytest.raises(ValueError, match="use SurvivalTree"):
        estimator().fit(X, given)


def test_what_it_lacks_is_refused_by_name(model):
    lazy = dd.from_pandas(X, 2), dd.from_pandas(y, 2)
    for call in (SurvivalTree().fit, model.refit, model.score):
        with pytest.raises(ValueError, match="Dask"):
            call(*lazy)
    with pytest.raises(ValueError, match="gains and plot_gains"):
        model.gains()
    with pytest.raises(ValueError, match="diagnose does not support"):
        prunus.diagnose(model, X, y)
    curves = model.predict_survival(lazy[0], [1, 2, 3]).compute(scheduler="sync")
    np.testing.assert_array_equal(curves, model.predict_survival(X, [1, 2, 3]))


def test_durations_go_in_and_come_out(model, tmp_path):
    SurvivalTree().fit(X, y.assign(time=pd.to_timedelta(y.time, unit="D"))).save(tmp_path / "m")
    timed = prunus.load(tmp_path / "m")
    assert timed.rules()["median"] == [timedelta(days) for days in model.rules()["median"]]
    curves = timed.predict_survival(X, [timedelta(1), timedelta(5)])
    np.testing.assert_array_equal(curves, model.predict_survival(X, [1, 5]))
    assert " days) in " in str(timed)
    with pytest.raises(ValueError, match="durations"):
        timed.score(X, y)


@pytest.mark.parametrize("given", [y, STRUCTURED], ids=["frame", "structured"])
def test_scikit_learns_tools_take_it(given):
    pipeline = make_pipeline(StandardScaler(), SurvivalTree())
    assert cross_val_score(pipeline, X[list("abc")], given, cv=3).min() > 0.6
    grid = {"max_leaf_nodes": [2, 4], "pruning": ["auto", "cost_complexity", "reduced_error"]}
    search = GridSearchCV(SurvivalTree(), grid, cv=2, error_score="raise").fit(X, given)
    assert search.best_params_["max_leaf_nodes"] == 4


def test_edits_keep_the_hazards_relative_to_all_rows(model):
    stump = model.collapse(1).collapse(model.tree_.root.children[1].number)
    for edited in (stump.grow(0, X, y), stump.split(1, "site", X, y), model.split(0, "b", X, y)):
        again = edited.refit(X, y)
        pd.testing.assert_frame_equal(edited.rules().to_pandas(), again.rules().to_pandas())
    assert stump.grow(0, X, y).get_n_leaves() > 2
    with pytest.raises(ValueError, match="Pass the training X"):
        stump.split(1, "b", *cohort(1))
    assert model.candidates(0, X, y)["feature"][0] == "a"
    assert model.stability(X, y, 10)["share"][0] == 1
    assert model.prune(2).get_n_leaves() == 2


def test_a_refit_gives_an_empty_leaf_its_parents_curve(model, tmp_path):
    part = X.a < 0.4
    model.refit(X[part], y[part]).save(tmp_path / "m")
    later = prunus.load(tmp_path / "m")
    rules = later.rules()
    assert rules["events"].sum() == y.event[part].sum()
    np.testing.assert_array_equal(np.isnan(rules["median"]), rules["rows"] == 0)
    assert np.isfinite(later.predict_survival(X, [1])).all()
    assert np.isfinite(later.validate(X, y)["p_value"]).all()
    plt.close(later.plot().figure)


def test_exports_agree(model, tmp_path):
    predicted, times = model.predict(X), [0, 2.5, 9, 99]
    model.save(tmp_path / "m.json")
    copies = prunus.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))
    trusted = ["prunus.estimators.survival.SurvivalTree"]
    for other in (*copies, skops.io.loads(skops.io.dumps(model), trusted)):
        assert str(other) == str(model)
        assert other.validate(X, y).scores == model.validate(X, y).scores
        np.testing.assert_array_equal(
            other.predict_survival(X, times), model.predict_survival(X, times)
        )
    database = duckdb.connect()
    database.register("t", X)
    np.testing.assert_array_equal(database.sql(model.to_sql("t")).df()["prediction"], predicted)
    model.to_onnx(tmp_path / "m.onnx")
    session = onnx_session(tmp_path / "m.onnx")
    np.testing.assert_array_equal(session.run(["prediction"], model.onnx_inputs(X))[0], predicted)
    np.testing.assert_allclose(model.shap_values(X).sum(axis=1), predicted - predicted.mean())


def test_a_saved_model_does_not_grow_with_the_rows(tmp_path):
    sizes = []
    for n_rows in (20_000, 200_000):  # each leaf has far more times than knots
        SurvivalTree(max_depth=1).fit(*cohort(0, n_rows, None)).save(tmp_path / "m")
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


def test_short_curves_are_saved_without_their_padding(tmp_path):
    model = SurvivalTree().fit(*cohort(0, 1000, None))
    model.save(tmp_path / "m")
    saved, stats = json.loads((tmp_path / "m").read_text()), model.tree_.nodes.stats
    assert saved["lengths"]["times"] == model.tree_.nodes.rows.tolist()
    np.testing.assert_equal(dict(prunus.load(tmp_path / "m").tree_.nodes.stats), dict(stats))
    saved["lengths"]["times"][1] += 1
    (tmp_path / "m").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="at odds with its 'lengths'"):
        prunus.load(tmp_path / "m")


def test_a_file_of_version_3_predicts_and_prints_as_it_did():
    model, (rows, _) = prunus.load(ROOT / "tests/export/version_3_survival.json"), cohort(steps=4)
    assert model.predict(rows[:2]).tolist() == [1.3818993863567697, 0.7521894968124865]
    assert model.predict_survival(rows[:1], [1, 3]).tolist() == [
        [0.21520618556701032, 0.05123956799214531]
    ]
    assert "0.75  0.70 to 0.80" in str(model)
    # It kept the numbers at risk only at round times.
    np.testing.assert_allclose(model.survival_table([0, 1, 1.5])["at_risk"][:3], [412, 245, np.nan])


@pytest.mark.parametrize(("name", "value"), [("survival", 2), ("times", 1e9), ("expected", 0)])
def test_a_damaged_curve_is_refused(model, tmp_path, name, value):
    model.save(tmp_path / "m")
    saved = json.loads((tmp_path / "m").read_text())
    saved["statistics"][name][0] = value
    (tmp_path / "m").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="out of"):
        prunus.load(tmp_path / "m")


@pytest.mark.parametrize("width", [None, 7])
def test_the_picture_has_each_leafs_figures_and_numbers_at_risk(model, width):
    ax = model.plot(width=width)
    texts = [text.get_text().replace("\n", " ") for text in ax.texts]
    plt.close(ax.figure)
    assert {"node", "rows", "events", "median", "O/E ratio", "95% interval"} <= set(texts)
    assert texts.count("at risk") == model.get_n_leaves()
    late = (y.time >= 12).groupby(model.apply(X)).sum()
    assert set(map(str, late)) | {"12"} <= set(texts)


def test_the_report_speaks_of_survival(model, tmp_path):
    model.report(tmp_path / "report.html", *cohort(1, 300))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Integrated Brier score" in page
    assert "The O/E ratio is a leaf" in page
    assert "<h2>Gains" not in page
