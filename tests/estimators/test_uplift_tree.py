"""What UpliftTree takes and refuses, and that it works through every shared call."""

import pickle
import sqlite3

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from experiments import experiment
from oracles import ROOT
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import prunus
from prunus import UpliftTree

X, y, ARMS, EFFECT = experiment(np.random.default_rng(0), 6000)
TREATED = ARMS["treatment"]
NEW_X, NEW_Y, NEW_ARMS, _ = experiment(np.random.default_rng(1), 4000)


@pytest.fixture(scope="module")
def model():
    return UpliftTree().fit(X, pd.Series(np.where(y, "bought", "left"), name="visit"), **ARMS)


def words(flags):
    return np.where(flags, "bought", "left")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"treatment": None}, "needs treatment="),
        ({"treatment": np.ones(6000)}, "only one arm: every row"),
        ({"sample_weight": ~TREATED}, "only one arm: no row"),
        ({"treatment": np.arange(6000) % 3}, r"3 arms \(0, 1, 2\)"),
        (
            {"treatment": np.where(TREATED, "B", "A")},
            "'A', 'B', and neither is plainly the control",
        ),
        ({"treatment": TREATED + 1}, "holds 1, 2, and neither"),
        ({"treatment": [None, *TREATED[1:].tolist()]}, "treatment is missing .* in 1 of"),
        ({"treatment": TREATED[1:]}, "one value for each of the 6,000 rows"),
        ({"propensity": 1}, "between 0 and 1"),
        ({"propensity": np.append(np.full(5999, 0.5), 0)}, "is 0 in row 5999"),
        ({"propensity": np.append(np.full(5999, 0.5), np.nan)}, "propensity is missing"),
        ({"propensity": np.linspace(0.05, 0.3, 6000)}, "propensity does not fit treatment"),
        ({"y": np.array(list("abc") * 2000)}, "has 3 classes"),
        ({"X": X.assign(arm=TREATED)}, "'arm' of X tells exactly who was treated"),
        ({"X": X.assign(arm=words(TREATED)), "propensity": 0.5}, "'arm' of X tells exactly"),
        ({"X": X.assign(dose=X["age"] * TREATED)}, "'dose' of X tells exactly"),
        ({"X": X.assign(sold=y), "y": pd.Series(y, name="sold")}, "'sold' of X is the target"),
    ],
)
def test_bad_input_is_refused_by_its_cause(given, message):
    with pytest.raises(ValueError, match=message):
        UpliftTree().fit(**{"X": X, "y": y, "treatment": TREATED} | given)


def test_confounding_is_refused_unless_the_chances_are_given():
    X, y, arms, _ = experiment(np.random.default_rng(2), 4000, "by row", varies=False)
    with pytest.raises(ValueError, match=r"'visits' predicts who was treated.* as propensity"):
        UpliftTree().fit(X, y, treatment=arms["treatment"])
    model = UpliftTree().fit(X, y, **arms)
    assert model.rules()["low"][0] < 0.02 < model.rules()["high"][0] < 0.08
    for call in (model.validate, model.refit, model.score):
        with pytest.raises(ValueError, match="fitted with a propensity"):
            call(X, y, treatment=arms["treatment"])


def test_confounding_that_no_one_column_shows_is_refused():
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 6)) < 0.5
    health = X.sum(axis=1) - 3
    treated = rng.random(12_000) < 0.5 + 0.028 * health
    with pytest.raises(ValueError, match="differ in the columns that predict the outcome"):
        UpliftTree().fit(X, health + rng.normal(size=12_000), treatment=treated)


@pytest.mark.parametrize(("heavy", "robust"), [([3000], True), ([1e6], False), ([3000] * 2, True)])
def test_a_trial_with_dominant_weights_is_not_taken_for_confounded(heavy, robust):
    weights = np.append(heavy, np.ones(600 - len(heavy)))
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, treated = rng.normal(size=(600, 4)), rng.random(600) < 0.5
        y = 2 * X[:, 0] + treated + rng.normal(size=600)
        assert UpliftTree(robust=robust).fit(X, y, weights, treatment=treated).get_n_leaves() >= 1


def test_dask_and_diagnose_are_refused_by_name(model):
    dd = pytest.importorskip("dask.dataframe")
    for call in (UpliftTree().fit, model.refit, model.score):
        with pytest.raises(ValueError, match="Dask"):
            call(dd.from_pandas(X, 2), y, **ARMS)
    with pytest.raises(ValueError, match="diagnose does not support"):
        prunus.diagnose(model, X, y)


def test_every_form_of_the_same_experiment_gives_one_tree(model):
    expected = model.predict(X)
    for treatment in (TREATED * 1.0, TREATED.tolist(), pl.Series(TREATED), pd.Categorical(TREATED)):
        assert UpliftTree().fit(X, y, treatment=treatment).predict(X) == pytest.approx(expected)
    assert UpliftTree().fit(X, y, **ARMS, propensity=0.5).predict(X) == pytest.approx(expected)
    other = UpliftTree(pos_label="left").fit(X, words(y), **ARMS)
    assert other.predict(X) == pytest.approx(-expected)
    ages = X[["age"]].to_numpy()
    trees = (UpliftTree().fit(x, y, **ARMS) for x in (ages, sparse.csr_array(ages)))
    assert next(trees).predict(ages) == pytest.approx(next(trees).predict(ages))


def test_durations_give_durations():
    waits = pd.Series(pd.to_timedelta(100 + 60 * EFFECT * TREATED + X["noise"], "s"))
    model = UpliftTree().fit(X, waits, **ARMS)
    assert model.predict(X) / np.timedelta64(60, "s") == pytest.approx(EFFECT, abs=0.01)
    assert "effect" in str(model)


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "model.json")
    from_state = UpliftTree()
    from_state.__setstate__(model.__getstate__())
    for copy in (
        prunus.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(model)),
        from_state,
    ):
        assert str(copy) == str(model)
        assert (copy.predict(X) == model.predict(X)).all()
        assert copy.score(X, words(y), **ARMS) == model.score(X, words(y), **ARMS)
        assert copy.split(1, "noise", X, words(y), 0, **ARMS).tree_[1].feature == "noise"


def test_sql_onnx_and_shap_agree_with_predict(model, tmp_path):
    expected, database = model.predict(X), sqlite3.connect(":memory:")
    X.to_sql("people", database)
    found = pd.read_sql(model.to_sql("people", "sqlite"), database)["prediction"]
    database.close()
    assert found.to_numpy() == pytest.approx(expected)
    assert model.shap_values(X).sum(axis=1) == pytest.approx(expected - expected.mean())
    model.to_onnx(tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    assert session.run(["prediction"], model.onnx_inputs(X))[0].ravel() == pytest.approx(expected)


def test_refit_keeps_the_splits_and_a_leaf_without_controls_leans_on_its_parent(model, tmp_path):
    treated = NEW_ARMS["treatment"]
    flipped = model.refit(NEW_X, words(~NEW_Y), treatment=treated)
    assert (flipped.apply(X) == model.apply(X)).all()
    assert flipped.predict(X) == pytest.approx(-EFFECT, abs=0.07)
    keep = treated | (model.apply(NEW_X) != model.rules()["leaf"][0])
    thin = model.refit(NEW_X[keep], words(NEW_Y[keep]), treatment=treated[keep], propensity=0.5)
    assert thin.rules()["control"][0] == 0
    assert np.isnan(thin.rules()["observed_control"][0])
    assert np.isfinite([thin.rules()[name] for name in ("prediction", "low", "high")]).all()
    assert "Few rows of one arm" in str(thin)
    thin.save(tmp_path / "thin.json")
    assert str(prunus.load(tmp_path / "thin.json")) == str(thin)


def test_edits_take_the_treatment(model):
    given = X, words(y)
    assert model.candidates(0, *given, **ARMS)["feature"][0] == "age"
    assert model.stability(*given, 10, **ARMS)["share"][0] == 1
    for node in (0, 1):
        regrown = model.collapse(node).grow(node, *given, **ARMS)
        assert regrown.predict(X) == pytest.approx(model.predict(X))
    with pytest.raises(ValueError, match="too few rows to estimate the effect"):
        model.split(0, "noise", *given, at=3, **ARMS)


@pytest.mark.parametrize(
    "parameters",
    [
        {"cv": 3},
        {"pruning": "reduced_error"},
        {"max_leaf_nodes": 3},
        {"lookahead": 1},
        {"monotonic_cst": {"age": 1}},
        {"robust": False, "n_jobs": 2},
    ],
)
def test_the_usual_parameters_work(parameters):
    predicted = UpliftTree(**parameters).fit(X, y, **ARMS).predict(X)
    assert np.corrcoef(predicted, EFFECT)[0, 1] > 0.85


def test_a_file_of_version_3_prints_and_scores_as_it_did():
    model = prunus.load(ROOT / "tests/export/version_3_uplift.json")
    rows, outcomes, arms, _ = experiment(np.random.default_rng(0), 4000)
    assert "23.0%                17.9 to 28.2" in str(model)
    assert model.score(rows, outcomes, **arms) == pytest.approx(0.12112188605696263)


def test_searches_route_the_treatment():
    X, y, arms, _ = experiment(np.random.default_rng(3), 6000, "by row")
    with sklearn.config_context(enable_metadata_routing=True):
        grid = {"min_samples_leaf": [20, 5000]}
        search = GridSearchCV(UpliftTree(), grid, cv=2, error_score="raise").fit(X, y, **arms)
        asked = UpliftTree().set_fit_request(treatment=True).set_score_request(treatment=True)
        scores = cross_val_score(clone(asked), X, y, cv=2, params=arms)
    assert search.best_params_ == {"min_samples_leaf": 20}
    assert search.best_score_ == pytest.approx(scores.mean())


def test_the_pictures_and_the_report_speak_of_effects(model, tmp_path):
    plt.switch_backend("agg")
    new = NEW_X, words(NEW_Y)
    assert str(model).startswith("visit = bought: effect ")
    for width in (None, 7):
        texts = [text.get_text() for text in model.plot(width=width).texts]
        assert {"treated less control", "0%"} <= set(texts)
    curve = model.plot_gains(*new, **NEW_ARMS).lines[1].get_ydata()
    assert curve[1:] == pytest.approx(model.gains(*new, **NEW_ARMS)["qini"])
    model.report(tmp_path / "report.html", *new, **NEW_ARMS)
    assert "Qini score" in (tmp_path / "report.html").read_text(encoding="utf-8")
    plt.close("all")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(40))
def test_any_size_of_table_outcome_or_weight_gives_sound_figures(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X, y, arms, _ = experiment(rng, rng.choice([8, 60, 1500]), "by row", numeric=seed % 2)
    arms["treatment"][:2] = True, False
    y = y * rng.choice([0, 1e-100, 1, 1e100]) if seed % 2 else y
    weights = rng.choice([1e-100, 1, 1e100]) * rng.random(len(y)) ** rng.choice([0, 1, 30])
    options = [{}, {"cv": 3}, {"pruning": None, "significance": None}, {"max_leaf_nodes": 4}]
    model = UpliftTree(**rng.choice(options)).fit(X, y, weights, **arms)
    rules = model.rules()
    assert np.isfinite([rules["low"], rules["high"]]).all()
    assert ((rules["low"] <= rules["prediction"]) & (rules["prediction"] <= rules["high"])).all()
    assert np.isfinite(model.validate(X, y, weights, **arms).scores["qini"])
    assert "nan" not in str(model).replace("%", " ").split()
    model.save(tmp_path / "model.json")
    assert str(prunus.load(tmp_path / "model.json")) == str(model)
