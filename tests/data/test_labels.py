"""A label is the same level, whichever type carries it."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import prunus
from prunus._data import learn_features, read_features
from prunus.tree.labels import MISSING, UNSEEN, LevelIndex

pytestmark = pytest.mark.filterwarnings("error")


def codes(served, levels):
    """The position among ``levels`` of each served value."""
    fitted_on = pd.DataFrame({"a": pd.Categorical(levels, levels, ordered=True)})
    features = read_features(pd.DataFrame({"a": served}), learn_features(fitted_on).schema, [0])
    return features.column(0).tolist()


@pytest.mark.parametrize(
    ("levels", "served", "expected"),
    [
        (["A/5", "5001"], [5001], [1]),
        (["A/5", "5001"], [5001.0, np.nan, 7.0], [1, MISSING, UNSEEN]),
        (["A/5", "5001"], [7, 8], [UNSEEN, UNSEEN]),
        (["007", "2.50", "1E3", "x"], [7, 2.5, 1000], [0, 1, 2]),
        (["007", "7", "1.10"], ["7", "07", "1.1", "007"], [1, UNSEEN, UNSEEN, 0]),
        ([5001, 2.5], ["5001", "5001.0", "2.50", "A/5"], [0, 0, 1, UNSEEN]),
        ([2**60, 2**60 + 1], [str(2**60 + 1)], [1]),
        (["False", "True", "unknown"], [True, False], [1, 0]),
        (["no", "yes"], [True, False], [1, 0]),
        ([False, True], ["true", "FALSE", "1"], [1, 0, 1]),
        ([0.1, 1 / 3, 2.0], np.array([0.1, 1 / 3, 2, 0.2], np.float32), [0, 1, 2, UNSEEN]),
        ([0.1, 1 / 3], pd.Categorical(np.array([1 / 3, 0.1], np.float32)), [1, 0]),
        (np.array([0.1, 0.7], np.float32), [0.7, 0.1, 0.1000001], [1, 0, UNSEEN]),
        ([16_777_217], [16_777_216.0, 16_777_217.0], [UNSEEN, 0]),
        (["(0, 18]", "(18, inf]"], ["(18.0, inf]", "(0.0, 18.0]", "[0, 18)"], [1, 0, UNSEEN]),
        (["2020-01-02", "2020-01-02 03:04:00"], [dt.datetime(2020, 1, 2, 3, 4)], [1]),
        (pd.to_datetime(["2020-01-02"]), ["2020-01-02T00:00:00.000"], [0]),
        (["09:30", "noon"], [dt.time(9, 30)], [0]),
    ],
)
def test_a_label_finds_its_level(levels, served, expected):
    assert codes(served, levels) == expected


@pytest.mark.parametrize(
    ("levels", "served", "cause"),
    [
        (["007", "7"], [7], "any of several"),
        ([0.1, 0.1 + 1e-12], np.array([0.1], np.float32), "any of several"),
        ([2**60, 2**60 + 1], [float(2**60), np.nan], "too few digits"),
        (["16777217"], np.array([16_777_217], np.float32), "too few digits"),
        (["a", "b"], [0, 1], "another type"),
        ([0, 1], ["a", "b"], "another type"),
        (["03/04/2016"], pd.to_datetime(["2016-03-04", "2016-04-03"]), "another type"),
    ],
)
def test_a_type_that_has_lost_the_label_is_refused_by_name(levels, served, cause):
    with pytest.raises(TypeError, match=f"'a'.*{cause}"):
        codes(served, levels)


def test_one_label_of_another_type_is_unseen_with_a_warning():
    with pytest.warns(UserWarning, match="'a' held labels such as 'x'.*such as 7"):
        assert codes([7], ["x", "y"]) == [UNSEEN]


def test_a_sizeable_batch_of_unseen_labels_gives_a_warning():
    with pytest.warns(UserWarning, match="'a' held labels such as 'basic'.*such as 'B'"):
        codes(["B"] * 95 + ["pro"] * 5, ["basic", "pro"])
    assert codes(["B"] * 5, ["basic", "pro"]) == [UNSEEN] * 5
    assert codes(["new", "pro"] * 50, ["basic", "pro"]) == [UNSEEN, 1] * 50


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
def test_bins_survive_a_missing_value_in_the_batch(convert):
    ages = pd.Series([10, 40, 70])
    X = pd.DataFrame({"a": pd.cut(ages, [0, 18, 65, 100])})
    served = X.reindex([0, 1, 2, 3]).astype(object).astype("interval[float64]")
    schema = learn_features(convert(X)).schema
    assert_array_equal(read_features(convert(served), schema).column(0), [0, 1, 2, MISSING])


def test_a_number_and_its_text_are_one_level_in_training():
    features = learn_features(pd.DataFrame({"a": [5001, "5001", "A/5", 7]}))
    assert features.schema.columns[0].levels == (7, "5001", "A/5")
    assert_array_equal(features.column(0), [1, 1, 2, 0])


def test_the_range_of_a_fraction_ends_where_its_matches_do():
    index = LevelIndex(tuple(np.random.default_rng(0).normal(size=20).tolist()))
    for code in range(20):
        low, high = index.number_range(code)
        around = [np.nextafter(low, -np.inf), low, high, np.nextafter(high, np.inf)]
        assert [index.find(float(x)) for x in around] == [UNSEEN, code, code, UNSEEN]


def test_a_record_read_alone_is_predicted_by_a_loaded_model(tmp_path):
    X = pd.DataFrame({"ticket": ["A/5", "5001", "0042"] * 40, "note": "x", "size": 1.5})
    prunus.TreeClassifier().fit(X, [0, 1, 2] * 40).save(tmp_path / "model.json")
    model = prunus.load(tmp_path / "model.json")
    record = {"ticket": 42, "note": [1.5], "size": "large"}  # the tree uses only the ticket
    for rows in ([record], pd.DataFrame([record]), pl.DataFrame([record])):
        assert model.predict(rows).tolist() == [2]
    assert model.explain(record)["node"][-1] == model.apply(X)[2]
