"""One class is reported on throughout."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import prunus
from prunus import TreeClassifier

X = np.random.default_rng(0).normal(size=(300, 2))
SCORE = X[:, 0] + np.random.default_rng(1).normal(size=300) / 2
TWO = np.where(SCORE > 0.7, "bad", "good")
THREE = np.array(["low", "mid", "top"])[np.digitize(SCORE, [-0.5, 0.5])]


def labels(model, y):
    tables = model.rules(), model.nodes(), model.gains(), model.validate(X, y)
    return {label for table in tables for label in table["label"]}


@pytest.mark.parametrize(
    ("y", "pos_label", "expected"),
    [(TWO, None, "bad"), (TWO, "good", "good"), (THREE, "mid", "mid")],
)
def test_every_view_reports_on_the_same_class(y, pos_label, expected, tmp_path):
    model = TreeClassifier(pos_label=pos_label).fit(X, y)
    assert labels(model, y) == {expected}
    assert str(model).startswith(f"y = {expected}: {(y == expected).mean():.1%} of 300 rows")
    probability = model.predict_proba(X)[:, list(model.classes_).index(expected)]
    rules = pd.DataFrame(model.rules()).set_index("leaf").loc[model.apply(X)]
    assert rules["probability"].tolist() == probability.tolist()
    auc = roc_auc_score(y == expected, probability)
    assert model.validate(X, y).scores["auc"] == pytest.approx(auc)
    assert (model.predict_proba(X) == TreeClassifier().fit(X, y).predict_proba(X)).all()
    model.save(tmp_path / "model.json")
    assert labels(prunus.load(tmp_path / "model.json").prune(n_leaves=2), y) == {expected}


@pytest.mark.parametrize("share", [0.49, 0.51, 0.9])
@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (0.0, 1.0), (False, True), ("0", "1"), ("FALSE", "TRUE")]
)
def test_a_flag_reports_on_its_one_however_common(no, yes, share):
    y = np.where(np.quantile(SCORE, share) > SCORE, yes, no)
    assert labels(TreeClassifier().fit(X, y), y) == {yes}
    assert labels(TreeClassifier(pos_label=no).fit(X, y), y) == {no}


def test_among_many_classes_each_leaf_reports_on_its_prediction():
    rules = TreeClassifier().fit(X, THREE).rules()
    assert rules["label"].tolist() == rules["prediction"].tolist()


@pytest.mark.parametrize(("frequency", "expected"), [(False, "bad"), (True, "good")])
def test_the_rarer_class_is_counted_in_rows(frequency, expected):
    model = TreeClassifier(max_depth=1, pruning=None, frequency_weights=frequency)
    model.fit(X, TWO, np.where(TWO == "bad", 10.0, 1.0))
    assert labels(model, TWO) == {expected}


def test_a_monotone_constraint_follows_a_given_class():
    rises = TreeClassifier(monotonic_cst=[1, 0], pos_label="bad").fit(X, TWO)
    falls = TreeClassifier(monotonic_cst=[-1, 0]).fit(X, TWO)
    assert rises.get_n_leaves() > 1
    assert (rises.predict_proba(X) == falls.predict_proba(X)).all()


@pytest.mark.parametrize("pos_label", ["Bad", 1, ["bad"]])
def test_an_unknown_class_is_refused(pos_label):
    with pytest.raises(ValueError, match="pos_label"):
        TreeClassifier(pos_label=pos_label).fit(X, TWO)
