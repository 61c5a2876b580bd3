"""Sums are monitored, served and warned about as trees are."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from engines import DIALECTS, ENGINES
from kinds import of_kind, patients

from prunus import TreeSumClassifier, TreeSumRegressor, load

X, SCORE = patients(6000)
NEW, NEW_SCORE = patients(2000, seed=1)


@pytest.fixture(params=["two classes", "mean", "poisson"])
def kind(request):
    return request.param


def fitted(kind, rows, score):
    tree, given = of_kind(kind, score)
    is_number = kind != "two classes"
    model = TreeSumRegressor(criterion=tree.criterion) if is_number else TreeSumClassifier()
    return model.fit(rows, **given)


@pytest.mark.filterwarnings("ignore:.*now unseen")
def test_new_rows_are_compared_with_or_without_their_target(kind, tmp_path):
    fitted(kind, X, SCORE).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.validate(NEW).risen.n_rows == 0
    assert model.validate(NEW).scores["psi"] < 0.02
    spoilt = NEW.assign(marker=NEW["marker"].mask(NEW["noise"] > -1), stage="IV")
    for given in {}, of_kind(kind, NEW_SCORE)[1]:
        result = model.validate(spoilt, **given)
        assert result.risen["column"].tolist() == ["stage", "marker"]
        assert result.risen["training_share"].tolist() == [0, X["marker"].isna().mean()]
        assert result.scores["psi"] > 0.25
        model.report(tmp_path / "report.html", spoilt, **given)
        assert "than the training rows in stage, marker." in (tmp_path / "report.html").read_text()


def test_unused_columns_may_be_absent(kind):
    model = fitted(kind, X, SCORE)
    few = NEW[X.columns[model.feature_importances_ > 0][::-1]]
    assert few.shape[1] < X.shape[1]
    np.testing.assert_array_equal(model.contributions(few), model.contributions(NEW))
    np.testing.assert_array_equal(model.predict(few), model.predict(NEW))
    assert str(model.explain(few.iloc[0])) == str(model.explain(NEW.iloc[0]))
    assert model.shap_values(few).shape[:2] == few.shape
    assert model.validate(few).scores == model.validate(NEW).scores


@pytest.mark.parametrize("n_stores", [10, 45, 200])
def test_shuffled_codes_are_named(kind, n_stores):
    rng = np.random.default_rng(0)
    store, effects = rng.integers(n_stores, size=4000), np.linspace(-2, 2, n_stores)
    model = fitted(kind, pd.DataFrame({"store": store + 1}), rng.permutation(effects)[store])
    assert "put 'store' in categorical_features" in str(model)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_times_as_text_give_the_prediction_or_null(dialect):
    at = pd.date_range("2020", periods=3000, freq="5h", tz="UTC")
    model = fitted("mean", pd.DataFrame({"at": at}), 3.0 * (at.hour < 6) + np.linspace(0, 4, 3000))
    texts = [*at[::50].strftime("%Y-%m-%dT%H:%M+0000"), "", None]
    query = f"SELECT prediction FROM ({model.to_sql('data', dialect)}) AS scored"
    if dialect == "mysql":  # whose rows are put in order by their first column
        query = query.replace("SELECT", "SELECT place,", 1)
    *served, unread = (row[0] for row in ENGINES[dialect](pa.table({"at": [*texts, "n/a"]}), query))
    np.testing.assert_allclose(served, model.predict(pa.table({"at": texts})), atol=1e-9)
    assert unread is None
