from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from sklearn.exceptions import DataConversionWarning

from prunus import TreeRegressor
from prunus._data import cost_matrix, learn_target, read_target
from prunus._data.costs import check_costs
from prunus._targets import Classes, Numbers

pytestmark = pytest.mark.filterwarnings("error")

each_holder = pytest.mark.parametrize(
    "hold",
    [
        list,
        np.array,
        lambda y: np.array(y, object),
        pd.Series,
        pd.array,
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pd.Series(y).convert_dtypes(),
        pl.Series,
        pa.array,
        lambda y: pa.chunked_array([y]),
    ],
)


def classes(y):
    return learn_target(y, len(y), Classes())


def numbers(y):
    return learn_target(y, len(y), Numbers())


def weights(values, frequency=False):
    return learn_target([0, 1, 0], 3, Classes(), values, frequency_weights=frequency).weights


@each_holder
@pytest.mark.parametrize(("low", "high"), [("no", "yes"), (-1, 40), (False, True), (1.0, 2.0)])
@pytest.mark.parametrize("copies", [1, 1000])
def test_classes_are_sorted_labels(hold, low, high, copies):
    target = classes(hold([high, low, high] * copies))
    assert target.kind.classes.tolist() == [low, high]
    assert isinstance(target.kind.classes.tolist()[0], bool) == isinstance(low, bool)
    assert target.values.dtype == np.uint16
    assert_array_equal(target.values, [1, 0, 1] * copies)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.data(), st.sampled_from(["i1", "u1", ">i2", "i8", "u8", "?", "f4", "U2"]))
def test_classes_match_numpy_unique(data, dtype):
    elements = st.integers(-300, 300).map(float) if dtype == "f4" else None
    y = data.draw(arrays.arrays(dtype, st.integers(1, 30), elements=elements))
    target = classes(y)
    expected, codes = np.unique(y, return_inverse=True)
    assert_array_equal(target.kind.classes, expected, strict=True)
    assert_array_equal(target.values, codes)


def test_classes_ignore_the_order_and_the_unused_levels_of_a_category():
    y = pd.Series(pd.Categorical(["b", "a"], ["c", "b", "a"], ordered=True))
    assert classes(y).kind.classes.tolist() == ["a", "b"]


@each_holder
def test_numbers_are_contiguous_float64(hold):
    target = numbers(hold([3, 1_700_000_001]))
    assert target.kind.classes is None
    assert target.values.flags.c_contiguous
    assert_array_equal(target.values, np.array([3.0, 1_700_000_001]), strict=True)


def test_decimals_are_numbers():
    assert_array_equal(numbers([Decimal("0.1"), 2]).values, [0.1, 2])


def test_the_outcome_is_named_after_the_series():
    named = [pd.Series([1], name="late"), pl.Series("late", [1])]
    unnamed = [pd.Series([1], name=3), pl.Series([1]), [1]]
    assert [classes(y).kind.name for y in named + unnamed] == ["late"] * 2 + ["y"] * 3


@pytest.mark.parametrize("y", [np.array([[5], [4]]), pl.DataFrame({"y": [5, 4]}), [[5], [4]]])
def test_a_column_vector_is_accepted_with_a_warning(y):
    with pytest.warns(DataConversionWarning, match="column-vector y"):
        assert_array_equal(classes(y).values, [1, 0])


@each_holder
@pytest.mark.parametrize("learn", [classes, numbers])
@pytest.mark.parametrize("value", [1, "a", True])
def test_missing_values_are_counted_in_the_error(hold, learn, value):
    with pytest.raises(ValueError, match=r"missing .* in 2 of 3 rows"):
        learn(hold([value, None, None]))


@pytest.mark.parametrize(
    ("learn", "y", "message"),
    [
        (classes, ["a", np.nan], "in 1 of 2 rows"),
        (classes, [0.5, 1], "Unknown label type: y is continuous.*TreeRegressor"),
        (classes, [np.inf, 1], "infinity"),
        (classes, ["a", 1], "mixes numbers and text"),
        (classes, np.arange(10_001), "limit is 10,000.*TreeRegressor"),
        (classes, np.ones((2, 2)), "1d array"),
        (classes, [1j], "Complex data not supported"),
        (numbers, ["1", "2"], "TreeClassifier"),
        (numbers, [np.inf], "infinity"),
        (numbers, [-1e151], "limit"),
        (numbers, np.array([1], "M8[D]"), "datetimes"),
    ],
)
def test_a_bad_target_is_refused_with_its_cause(learn, y, message):
    with pytest.raises(ValueError, match=message):
        learn(y)


@pytest.mark.parametrize(("y", "message"), [(None, "y is None"), ([1], "samples: 2 and 1")])
def test_y_must_cover_the_rows(y, message):
    with pytest.raises(ValueError, match=message):
        learn_target(y, 2, Classes())


@pytest.mark.parametrize("value", [0.1, 1 / 3, 200_000])
def test_constant_relative_weights_are_no_weights(value):
    assert weights([value] * 3) is None
    assert weights(value) is None


@each_holder
def test_relative_weights_are_rescaled_and_frequencies_kept(hold):
    given = hold([4, 0, 1])
    assert_array_equal(weights(given), [1, 0, 0.25])
    assert_array_equal(weights(given, frequency=True), [4, 0, 1])
    assert_array_equal(weights(hold([2, 2, 2]), frequency=True), [2, 2, 2])
    assert weights(hold([1, 1, 1]), frequency=True) is None


def test_the_callers_weights_are_not_changed():
    given = np.array([4.0, 0, 1])
    weights(given)
    assert_array_equal(given, [4, 0, 1])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, -1, 1], "negative"),
        ([1, np.nan, 1], "missing"),
        ([1, None, 1], "missing"),
        ([1, np.inf, 1], "infinite"),
        ([0, 0, 0], "zero"),
        ([1, 1], "shape"),
        (np.ones((3, 2)), "shape"),
        (["a", "b", "c"], "numbers"),
    ],
)
def test_bad_weights_are_refused(values, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        weights(values)


def test_dropping_the_rows_of_weight_zero_can_leave_no_weights():
    target = learn_target([0, 1, 2], 3, Classes(), [5, 0, 5])
    assert_array_equal(target.take(slice(2)).weights, [1, 0])
    kept = target.take(target.weights > 0)
    assert kept.weights is None
    assert_array_equal(kept.values, [0, 2])


def test_validation_classes_use_the_codes_of_training():
    kind = classes(["a", "b", "c"]).kind
    assert_array_equal(read_target(pl.Series(["c", "b"]), 2, kind).values, [2, 1])
    assert_array_equal(read_target([7.0], 1, classes([3, 7]).kind).values, [1])
    with pytest.raises(ValueError, match="unknown class 'd'"):
        read_target(["a", "d"], 2, kind)


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ("balanced", [[0, 2, 2], [4, 0, 4], [4, 4, 0]]),
        ({"b": 5}, [[0, 1, 1], [5, 0, 5], [1, 1, 0]]),
        ({("b", "c"): 0.5, "b": 5, ("a", "a"): 2}, [[2, 1, 1], [5, 0, 0.5], [1, 1, 0]]),
    ],
)
def test_costs_are_indexed_by_actual_then_predicted(costs, expected):
    assert_array_equal(cost_matrix(costs, np.array(list("abc")), [20, 10, 10]), expected)


def test_no_costs_give_no_matrix():
    assert cost_matrix(None, np.arange(2), [1, 1]) is None


@pytest.mark.parametrize(
    "costs",
    ["even", [1, 2], {(0,): 1}, {0: -1}, {0: np.nan}, {0: np.inf}, {0: "1"}],
)
def test_bad_costs_are_refused(costs):
    with pytest.raises(ValueError, match="costs"):
        check_costs(costs)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_a_column_given_by_its_name_is_refused_with_a_way_to_pass_it(name, library):
    X, table = library({"x": np.arange(40.0)}), library({"status": np.arange(40) // 2 + 1})
    given = {"y": np.arange(40.0) ** 2}
    with pytest.raises(ValueError, match=rf"pass {name}=table\['status'\], and leave") as error:
        TreeRegressor().fit(X, **given | {name: "status"})
    assert "1d array" not in str(error.value)
    assert TreeRegressor().fit(X, **given | {name: table["status"]}).get_n_leaves() > 1


def test_columns_given_by_their_names_are_refused():
    with pytest.raises(ValueError, match="pass their values, not their names"):
        TreeRegressor().fit(np.arange(40.0)[:, None], ["status"])
