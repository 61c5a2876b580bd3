"""Without y, validate compares the leaves' shares and the gaps in the columns with training."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from kinds import EVERY_KIND, of_kind, patients
from random_trees import as_model
from scipy.sparse import csr_array

from prunus import TreeClassifier, TreeRegressor, load

X, SCORE = patients(6000)
NEW, NEW_SCORE = patients(2000, seed=1)


@pytest.fixture(scope="module", params=EVERY_KIND)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def model(kind):
    model, given = of_kind(kind, SCORE)
    return model.fit(X, **given)


def shares_by_leaf(model, rows, leaves, weights=None):
    found = model.apply(rows)
    return np.array([np.average(found == leaf, weights=weights) for leaf in leaves])


def risen(result):
    return [*zip(result.risen["column"], result.risen["values"], strict=True)]


def test_the_shares_and_the_psi_are_those_of_apply(model, kind):
    older = NEW.assign(age=NEW["age"] + 15)
    result = model.validate(older)
    then, now = (shares_by_leaf(model, rows, result["leaf"]) for rows in (X, older))
    np.testing.assert_allclose(result["training_share"], then)
    np.testing.assert_allclose(result["share"], now)
    np.testing.assert_allclose(result["psi"], (now - then) * np.log(now / then))
    assert result.scores == {"rows": 2000, "psi": pytest.approx(result["psi"].sum())}
    assert result.scores["psi"] > 0.1
    assert (
        model.validate(older, **of_kind(kind, NEW_SCORE)[1]).scores["psi"] == result.scores["psi"]
    )


def test_rows_like_those_of_training_name_no_column(model):
    result = model.validate(NEW.assign(noise=np.nan, ward="east"))  # the tree uses neither
    assert risen(result) == []
    assert "missing" not in str(result)


def test_columns_with_more_gaps_are_named_with_or_without_y(model, kind, tmp_path):
    spoilt = NEW.assign(marker=np.nan, stage=NEW["stage"].mask(NEW["noise"] > 1, "IV"))
    for given in {}, of_kind(kind, NEW_SCORE)[1]:
        result = model.validate(spoilt, **given)
        assert risen(result) == [("marker", "missing"), ("stage", "unseen")]
        assert result.risen["share"].tolist() == [1, (NEW["noise"] > 1).mean()]
        assert np.isfinite(result.scores["psi"])
        assert all("marker" in text for text in (str(result), result.to_html()))
        model.report(tmp_path / "report.html", spoilt, **given)
        assert "than the training rows in marker, stage." in (tmp_path / "report.html").read_text()


def test_a_column_that_had_gaps_is_named_only_if_it_has_more(model, tmp_path):
    model.save(tmp_path / "model.json")
    for fitted in model, load(tmp_path / "model.json"):
        result = fitted.validate(NEW.assign(marker=NEW["marker"].mask(NEW["noise"] > 1.2)))
        assert risen(result) == [("marker", "missing")]
        assert result.risen["training_share"][0] == pytest.approx(X["marker"].isna().mean())


def test_a_refit_compares_with_its_own_rows():
    gappy = NEW.assign(age=NEW["age"].mask(NEW["noise"] > 1))
    model = TreeRegressor().fit(X, SCORE)
    assert risen(model.validate(gappy)) == [("age", "missing")]
    assert risen(model.refit(gappy, NEW_SCORE).validate(gappy)) == []


def test_the_shares_of_training_are_exact_in_every_form_of_column():
    rng = np.random.default_rng(0)
    values = {f"{k} numbers": rng.integers(k, size=8000) / 2 for k in (2, 40, 400, 10**6)}
    values |= {
        f"{k} levels": np.char.add("v", rng.integers(k, size=8000).astype(str)) for k in (3, 400)
    }
    values["ordered"] = pd.Categorical(rng.integers(5, size=8000), ordered=True)
    values["day"] = np.datetime64("2020-01-01") + rng.integers(900, size=8000)
    table = pd.DataFrame(values).mask(rng.random((8000, 8)) < np.linspace(0.01, 0.6, 8))
    table.loc[:50, "40 numbers"] = -np.nan  # other bits
    numbers = table.iloc[:, :4].to_numpy()
    for rows, shares in (
        (table, table.isna().mean()),
        (csr_array(numbers), np.isnan(numbers).mean(0)),
    ):
        tree = TreeRegressor().fit(rows, rng.normal(size=8000)).tree_
        np.testing.assert_allclose(tree.missing_shares, shares)


def test_one_gap_in_a_few_rows_is_no_rise():
    model = TreeRegressor().fit(X[:300], SCORE[:300])
    assert risen(model.validate(NEW[:20].assign(age=[np.nan] + [50] * 19))) == []
    assert risen(model.validate(NEW[:20].assign(age=np.nan))) == [("age", "missing")]


def test_without_the_shares_of_training_only_a_sure_rise_is_named():
    model = as_model(replace(TreeRegressor().fit(X, SCORE).tree_, missing_shares=()))
    result = model.validate(NEW.mask(np.random.default_rng(0).random(NEW.shape) < 0.2))
    assert {*risen(result)} == {("age", "missing"), ("stage", "missing")}
    assert np.isnan(result.risen["training_share"]).all()


@pytest.mark.parametrize("counted", [False, True])
def test_weights_set_the_shares_and_rows_without_weight_do_not_count(counted):
    weights, new_weights = 1 + (X["age"] > 50), 3 * (NEW["noise"] > 0) * (1 + (NEW["age"] > 70))
    model = TreeRegressor(frequency_weights=counted).fit(X, SCORE, weights)
    rows = NEW.assign(age=NEW["age"].mask(new_weights == 0))
    result = model.validate(rows, sample_weight=new_weights)
    for name, table, weight in ("training_share", X, weights), ("share", rows, new_weights):
        np.testing.assert_allclose(
            result[name], shares_by_leaf(model, table, result["leaf"], weight)
        )
    assert result.scores["rows"] == (new_weights if counted else new_weights > 0).sum()
    assert risen(result) == []


def test_leaves_that_a_refit_left_empty_keep_the_psi_finite():
    young = X["age"] < 60
    model = TreeRegressor().fit(X, SCORE).refit(X[young], SCORE[young])
    assert 1 < model.validate(NEW).scores["psi"] < np.inf


def test_what_cannot_be_compared_is_refused():
    model = TreeClassifier(class_weight="balanced").fit(X, SCORE > 0)
    assert model.validate(X).scores["psi"] == pytest.approx(0)
    with pytest.raises(ValueError, match="include class_weight, so this needs y"):
        model.validate(NEW, sample_weight=NEW["age"])
    with pytest.raises(ValueError, match="X has no rows"):
        model.validate(NEW[:0])
    with pytest.raises(TypeError, match="without y: treatment"):
        model.validate(NEW, treatment=NEW["age"] > 50)
