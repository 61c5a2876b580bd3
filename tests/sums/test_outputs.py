import json
import pickle
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from engines import DIALECTS, ENGINES, onnx_session
from matplotlib import pyplot
from planted import CRITERIA, estimator, means, planted, untidy
from scipy.special import expit, logit
from sklearn import metrics

import prunus
from prunus import TreeSumClassifier, TreeSumRegressor


@pytest.fixture(scope="module", params=[(c, s) for c in CRITERIA for s in (0, 1)], ids=str)
def fitted(request):
    """A model, and rows with values that it never saw."""
    criterion, seed = request.param
    model = estimator(criterion, pos_label=False) if request.param == ("classes", 1) else None
    model = (model or estimator(criterion)).fit(*untidy(seed, criterion))
    X, y = untidy(seed + 2, criterion, 300)
    X.loc[:9, ["age", "income"]] = np.nan
    X.loc[10:19, ["age", "income"]] *= 1000
    X.loc[20:29, "it's"], X.loc[30:39, "it's"] = "unseen", None
    X.loc[40:49, "income"], X.loc[50:59, "when"] = -5, pd.NaT
    return model, X, y


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]


def test_contributions_and_shap_values_add_up(fitted):
    model, X, _ = fitted
    added, values = model.contributions(X), model.shap_values(X)
    score = means(model, X)
    if hasattr(model, "classes_"):
        label = int(model.pos_label is None)
        score, values = logit(model.predict_proba(X)[:, label]), values[:, :, label]
    elif model.criterion != "squared_error":
        score = np.log(score)
    assert added.shape[1] == model.terms()["part"].max() + 1
    np.testing.assert_allclose(added.sum(axis=1), score, atol=1e-9)
    np.testing.assert_allclose(values.sum(axis=1) + added[:, 0], score, atol=1e-9)
    np.testing.assert_allclose(model.explain(X.iloc[[25]])["effect"], added[25])
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_agrees_with_predict(fitted, dialect):
    model, X, _ = fitted
    table = pa.Table.from_pandas(X.astype({"size": object, "age": float}))
    rows = ENGINES[dialect](table, model.to_sql("data", dialect))
    expected = outputs(model, X)
    np.testing.assert_allclose([row[-expected.shape[1] :] for row in rows], expected, 1e-12, 1e-13)
    if hasattr(model, "classes_"):
        assert [row[-3] for row in rows] == model.predict(X).tolist()


def test_onnx_and_a_loaded_file_agree_with_predict(fitted, tmp_path):
    model, X, y = fitted
    model.to_onnx(tmp_path / "sum.onnx")
    found = onnx_session(tmp_path / "sum.onnx").run(None, model.onnx_inputs(X))
    np.testing.assert_allclose(found[-1].reshape(len(X), -1), outputs(model, X), 1e-12, 1e-13)
    np.testing.assert_allclose(found[0], model.predict(X), 1e-12, 1e-13)
    model.save(tmp_path / "sum.json")
    for other in (prunus.load(tmp_path / "sum.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(outputs(other, X), outputs(model, X))
        assert (str(other), other.get_params()) == (str(model), model.get_params())
        assert str(other.validate(X, y)) == str(model.validate(X, y))
        assert str(other.refit(X, y)) == str(model.refit(X, y))


def test_the_baseline_alone_ships_too(tmp_path):
    X, y = planted(0, "classes", 100)
    model = TreeSumClassifier(max_terms=1).fit(X, y)
    model.to_onnx(tmp_path / "sum.onnx")
    found = onnx_session(tmp_path / "sum.onnx").run(None, model.onnx_inputs(X))
    np.testing.assert_allclose(found[1][:, 1], y.mean())
    model.report(tmp_path / "report.html", X, y)
    assert not model.shap_values(X).any()
    assert model.scorecard().n_rows == model.gains().n_rows == 1


@pytest.mark.parametrize(
    ("field", "value"), [("column", 5), ("column", 99), ("start", 50.0), ("effect", 1e200)]
)
def test_a_damaged_slope_is_refused(tmp_path, field, value):
    TreeSumRegressor().fit(*planted(0)).save(path := tmp_path / "sum.json")
    document = json.loads(path.read_text())
    next(part for part in document["parts"] if part["type"] == "slope")[field] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="Cannot load"):
        prunus.load(path)


def test_the_printed_rules_select_the_rows_and_give_the_prediction():
    X, y = planted(0)
    model, total = TreeSumRegressor().fit(X, y), np.zeros(len(X))
    for line in model.terms().to_pandas().itertuples():
        if slope := re.fullmatch(r"a, for each 1 from (.*); level outside (.*) to (.*)", line.rule):
            centre, start, stop = map(float, slope.groups())
            total += line.effect * (X.a.clip(start, stop) - centre)
            continue
        rule = re.sub(r"\{(\w), (\w)\}", r"['\1', '\2']", line.rule)
        holds = X.eval(rule) if line.part else np.ones(len(X), bool)
        assert holds.sum() == line.rows
        total += line.effect * holds
    np.testing.assert_allclose(total, model.predict(X), atol=1e-3)


def test_a_missing_value_goes_where_the_printout_says():
    X, y = planted(0)
    model = TreeSumRegressor().fit(X, y)
    steps = model.explain(X.iloc[[0]].assign(a=np.nan, b=np.nan)).to_pandas()
    slope, step = (steps[steps.rule.str.match(name)].iloc[0] for name in ("a,", "b "))
    assert slope.effect == 0
    assert re.fullmatch(r"b <= [\d.]+ or missing", step.rule)  # the larger branch
    assert step.rule in model.to_text(show_missing=True)


def test_a_scorecard_gives_the_odds():
    X, y = planted(0, "classes")
    model = TreeSumClassifier(slopes=False, max_depth=1).fit(X, y)
    card, terms = model.scorecard(500, 20, 40), model.terms()
    points = dict(zip(terms["effect"], card["points"], strict=True))
    totals = np.vectorize(points.get)(model.contributions(X)).sum(axis=1)
    assert card["points"].dtype.kind == "i"
    odds_against = 20 * 2 ** ((totals - 500) / 40)
    np.testing.assert_allclose(expit(-np.log(odds_against)), means(model, X), atol=0.01)


def test_validate_scores_each_row_as_scikit_learn_does(fitted):
    model, X, y = fitted
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    checked, predicted = model.validate(X, y, weights), means(model, X)
    oracles = {"r2": metrics.r2_score, "mae": metrics.mean_absolute_error}
    if hasattr(model, "classes_"):
        oracles = {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss}
        oracles["log_loss"] = metrics.log_loss
    for name, oracle in oracles.items():
        assert checked.scores[name] == pytest.approx(oracle(y, predicted, sample_weight=weights))
    reported = 1 - predicted if getattr(model, "pos_label", None) is False else predicted
    assert checked["expected"] @ checked["weight"] == pytest.approx(reported @ weights)
    assert model.gains(X, y)["rows"].sum() == len(X)
    assert "age" in model.validate(X.assign(age=np.nan)).risen["column"]


@pytest.mark.parametrize("criterion", CRITERIA[:3])
def test_the_picture_fits_the_page_and_the_report_keeps_text_as_text(criterion, tmp_path):
    X, y = untidy(0, criterion)
    model = estimator(criterion).fit(X, y)
    figure = model.plot(highlight=X.iloc[[0]], labels={"age": "$age$"}).figure
    assert figure.get_figwidth() == pytest.approx(7)
    for text in figure.axes[0].texts:
        box = text.get_window_extent()
        assert 0 <= box.x0 <= box.x1 <= figure.bbox.x1
    pyplot.close(figure)
    model.report(tmp_path / "report.html", X, y)
    for page in ((tmp_path / "report.html").read_text(), model._repr_html_()):
        assert "b&#39;c" in page or "&lt;d&gt;" in page or "e, f" in page
        assert "<d>" not in page
