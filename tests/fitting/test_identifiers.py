"""Numbers that only name or number the rows are set aside, or pointed out."""

import numpy as np
import pandas as pd
import pytest

from prunus import TreeClassifier, diagnose

NAMES = ["Id", "ID", "Unnamed: 0", "", "index", "rownames", "PassengerId", "customer_id"]
NAMES += ["row_number", "__index_level_0__", "userid", "No."]


def sorted_export(name, numbers=None):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = x + rng.normal(size=600) > 0
    order = np.argsort(y, kind="stable")
    return pd.DataFrame({name: np.arange(600) if numbers is None else numbers, "x": x[order]}), y[
        order
    ]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("numbers", [np.arange(600), 1e6 + 977.0 * np.arange(600)], ids=["", "far"])
def test_distinct_integers_with_the_name_of_an_id_are_set_aside(name, numbers):
    X, y = sorted_export(name, numbers)
    model = TreeClassifier().fit(X, y)
    assert model.feature_importances_.tolist() == [0, 1]
    assert f"identifier of rows: {name}." in str(model)
    assert "robust=False" in str(model)
    assert TreeClassifier(robust=False).fit(X, y).tree_.root.feature == name


def test_an_id_stays_out_of_edits_and_checks_unless_it_is_asked_for():
    X, y = sorted_export("Id")
    model = TreeClassifier().fit(X, y)
    assert model.collapse(0).grow(0, X, y).feature_importances_[0] == 0
    assert "Id" not in model.stability(X, y, n_resamples=6)["rival"]
    features = diagnose(model, X, y).features
    assert dict(zip(features["feature"], features["role"], strict=True))["Id"] != "useful"
    assert model.split(0, "Id", X, y).tree_.root.feature == "Id"


@pytest.mark.parametrize(
    ("name", "numbers", "is_noted"),
    [
        ("position", np.arange(600), True),
        ("paid", 5000.0 + np.arange(600) * 3 // 2, True),
        ("price_index", np.arange(600) ** 2, False),
        ("store_id", np.arange(600) // 2, False),
        ("Id", np.arange(600) + 0.5, False),
    ],
)
def test_other_numbers_are_used_with_a_note_if_they_only_number_the_rows(name, numbers, is_noted):
    X, y = sorted_export(name, numbers)
    model = TreeClassifier().fit(X, y)
    assert model.tree_.root.feature == name
    assert (f"Only numbers the rows: {name}." in str(model)) == is_noted
    assert "numbers the rows" not in str(TreeClassifier().fit(X, np.sin(9 * X["x"]) > 2))
