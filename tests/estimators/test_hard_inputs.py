"""Inputs that have tripped other tree libraries. Those of the exports are in tests/export."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, TASKS, assert_same_tree, flights, plain, random_table

import prunus
from prunus import TreeClassifier, TreeRegressor

Y = [0, 0, 1, 1]
BIG, TINY = np.finfo(float).max, 5e-324
ONE_COLUMN = [
    1_700_000_000 + np.arange(4),
    2**53 - 4 + np.arange(4),
    [1e-9, 2e-9, 3e-9, 4e-9],
    [0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2],
    [1000.001, 1000.002, 1000.003, 1000.004],
    [-0.0, 0.0, TINY, 2 * TINY],
    [-BIG, -BIG, BIG, BIG],
    [-np.inf, -np.inf, np.inf, np.inf],
    [-np.inf, -np.inf, -BIG, 0],
    [1, 2, np.inf, np.inf],
    np.array([1, 1, 1 + 2**-23, 2], np.float32),
    np.array([1, 2, 2**63, 2**63], np.uint64),
]


def column(values):
    return np.asarray(values)[:, None]


@pytest.mark.parametrize("x", ONE_COLUMN, ids=str)
def test_no_precision_is_lost(x):
    model = plain().fit(column(x), Y)
    assert model.predict(column(x)).tolist() == Y
    assert float(x[1]) <= model.tree_.nodes.cut[0] < float(x[2])


@pytest.mark.parametrize(
    ("start", "step"), [(1.7e9, 1), (1.7e15, 1), (0, 1e-300), (1, 2**-52), (-1e300, 1e297)]
)
def test_no_precision_is_lost_in_a_sorted_column(start, step):
    rank = np.random.default_rng(0).permutation(2000)
    X = np.append(start + step * rank, [-np.inf, -1e308, np.inf])[:, None]
    y = np.append(rank > 1234, [False, False, True])
    model = plain().fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (2, 1)


@pytest.mark.parametrize(
    ("x", "text"),
    [
        ([9.5, 9.5, 9.6, 9.6], "x0 <= 9.55"),
        ([1, 2, 190, 200], "x0 <= 100"),
        ([1000.001, 1000.002, 1000.003, 1000.004], "x0 <= 1000.0025"),
        (np.array([0.1, 0.1, 0.2, 0.2], np.float32), "x0 <= 0.15"),
    ],
)
def test_a_cut_is_a_short_decimal_near_the_middle(x, text):
    assert plain().fit(column(x), Y).rules()["rule"][0] == text


def test_dates_print_as_dates():
    days = pd.to_datetime(["2024-02-01", "2024-02-28", "2024-02-29", "2024-03-05"])
    assert "day <= 2024-02-28" in str(plain().fit(pd.DataFrame({"day": days}), Y))


@pytest.mark.parametrize(
    "y", [1e9 + np.array(Y), 1e-200 * np.array(Y), 1e140 * np.array(Y), [1e30, 0, 1, 1]]
)
def test_the_scale_of_the_target_does_not_matter(y):
    X = column(range(4))
    np.testing.assert_array_equal(plain("squared_error").fit(X, y).predict(X), y)


def test_an_outlier_does_not_hide_the_pattern_beside_it():
    x = np.arange(5000) % 50
    y = np.where(x == 49, 1e30, x > 20)
    model = plain("squared_error").fit(column(x), y)
    assert model.get_n_leaves() == 3
    np.testing.assert_array_equal(model.predict(column(x)), y)


@pytest.mark.parametrize("model", [plain("squared_error"), TreeRegressor()])
def test_a_constant_target_gives_one_leaf(model):
    assert model.fit(column(range(50)), [99.9] * 50).predict([[3]]) == 99.9
    assert model.get_n_leaves() == 1


def test_a_split_on_missing_values_alone_has_no_sentinel():
    X = column([7, 7, np.nan, np.nan])
    model = plain().fit(X, Y)
    assert model.predict([[7], [np.inf], [np.nan]]).tolist() == [0, 0, 1]
    assert list(model.rules()["rule"]) == ["x0 is not missing", "x0 is missing"]


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1]])
def test_new_missing_values_and_unseen_levels_take_the_heavier_branch(y):
    heavier = np.bincount(y).argmax()
    assert plain().fit(column(range(4)), y).predict([[np.nan]]) == heavier
    model = plain().fit(pd.DataFrame({"x": list("abcd")}), y)
    assert model.predict(pd.DataFrame({"x": ["z", None]})).tolist() == [heavier] * 2


@pytest.mark.parametrize("y", [[0, np.nan, np.nan, 1], ["a", None, None, "b"]])
def test_missing_values_in_the_target_are_counted(y):
    with pytest.raises(ValueError, match="2 "):
        plain().fit(column(range(4)), y)


def estimator_for(task, **parameters):
    return (TreeClassifier if task[1] else TreeRegressor)(criterion=task[0], **parameters)


@pytest.mark.parametrize("task", TASKS)
def test_weights_are_relative_and_zero_drops_a_row(task):
    X, y = random_table(0, 700, KINDS, task[1], missing=0.1)
    rng = np.random.default_rng(0)
    w, keep = rng.lognormal(size=700), (rng.random(700) < 0.7) & (X["c6"] != "a")

    def fit(*data):
        return estimator_for(task).fit(*data)

    for constant in (0.1, 1 / 700, 200_000):
        assert_same_tree(fit(X, y, np.full(700, constant)), fit(X, y))
    assert_same_tree(fit(X, y, 3e5 * w), fit(X, y, w))
    assert_same_tree(fit(X, y, w * keep), fit(X[keep], y[keep], w[keep]))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("correction", [False, True])
def test_frequency_weights_equal_repeated_rows(task, correction):
    X, y = random_table(0, 200, KINDS, task[1], missing=0.1)
    counts = np.random.default_rng(0).integers(0, 5, 200)
    rows = np.arange(200).repeat(counts)
    settings = {"pruning": None, "correction": correction, "min_samples_leaf": 0.02}
    counted = estimator_for(task, frequency_weights=True, **settings).fit(X, y, counts)
    repeated = estimator_for(task, robust=False, **settings)
    assert_same_tree(counted, repeated.fit(X.iloc[rows], y[rows]))


@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
def test_weights_of_any_range_still_separate_light_rows(criterion):
    x = np.arange(600)
    y, w = x // 150 % 2, np.where(x < 300, 1.0, 1e-200)
    assert plain(criterion).fit(column(x), y, w).predict(column(x)).tolist() == y.tolist()


@pytest.mark.parametrize("w", [[1, 1, -1, 1], [1, np.nan, 1, 1], [0] * 4, [1, np.inf, 1, 1], [1]])
def test_bad_weights_are_refused(w):
    with pytest.raises(ValueError, match="sample_weight"):
        plain().fit(column(range(4)), Y, w)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("parameters", [{}, {"correction": True}, {"lookahead": 1}], ids=str)
def test_the_first_of_twin_columns_wins_in_any_order_of_rows(task, parameters):
    X, y = random_table(0, 900, KINDS, task[1], missing=0.1)
    X = X.join(X.add_prefix("twin_"))
    order = np.random.default_rng(1).permutation(900)
    model = plain(task[0], **parameters).fit(X, y)
    assert_same_tree(model, plain(task[0], **parameters).fit(X.iloc[order], y[order]))
    assert max(model.tree_.used_features) < len(KINDS)


def test_frames_are_matched_by_name_label_and_kind():
    X, y = flights()
    model = TreeClassifier().fit(X, y)
    recoded = X[X.columns[::-1]].assign(extra=1)
    recoded["carrier"] = pd.Categorical(X["carrier"], sorted(set(X["carrier"]), reverse=True))
    np.testing.assert_array_equal(model.apply(recoded), model.apply(X))
    with pytest.raises(ValueError, match="humid"):
        model.predict(X.drop(columns="humid"))
    with pytest.raises(TypeError, match="sched_dep_time"):
        model.predict(X.astype({"sched_dep_time": str}))
    with pytest.raises(TypeError, match="carrier"):
        model.predict(X.assign(carrier=1))


@pytest.mark.parametrize(
    "values", [pd.array([1, 2, 3, None], "Int64"), pd.array([False, False, True, None], "boolean")]
)
def test_nullable_columns_work(values):
    X = pd.DataFrame({"size, [cm]": values})
    assert plain().fit(X, Y).predict(X).tolist() == Y


def test_ordered_levels_keep_their_order():
    sizes = pd.Categorical(["S", "M", "L", "XL"], ["S", "M", "L", "XL"], ordered=True)
    assert plain().fit(pd.DataFrame({"x": sizes}), [0, 1, 0, 1]).get_n_leaves() == 4
    assert plain().fit(pd.DataFrame({"x": sizes.as_unordered()}), [0, 1, 0, 1]).get_n_leaves() == 2


@pytest.mark.parametrize("stray", ["n/a", "1,5"])
def test_numbers_held_as_text_are_pointed_out(stray):
    with pytest.warns(UserWarning, match=f"'price'.*'{stray}'"):
        plain().fit(pd.DataFrame({"price": ["1", "2", stray, "4"]}), Y)


@pytest.mark.parametrize("n_rows", [200, 3000])
@pytest.mark.parametrize("task", TASKS)
def test_an_identifier_changes_nothing(n_rows, task):
    X, y = random_table(0, n_rows, ["continuous", "few"], task[1])
    model = estimator_for(task).fit(X.assign(id=[f"id{i}" for i in range(n_rows)]), y)
    assert model.get_n_leaves() > 1
    assert model.feature_importances_[2] == 0


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "f2", "i2", "u4"])
def test_any_array_works_and_is_left_unchanged(dtype):
    X, y = random_table(0, 600, ["tied", "few"], 0)
    X = (np.abs(X.to_numpy()) * 10).astype(dtype)
    expected, y_before = TreeRegressor().fit(X.astype(float), y), y.copy()
    for form in (X.copy(), np.asfortranarray(X), X.repeat(2, 1)[:, ::2], X[::-1].copy()[::-1]):
        form.flags.writeable = False
        assert_same_tree(TreeRegressor().fit(form, y), expected)
        np.testing.assert_array_equal(expected.predict(form), expected.predict(X.astype(float)))
        np.testing.assert_array_equal(form, X)
    np.testing.assert_array_equal(y, y_before)


def test_a_very_deep_tree_needs_no_recursion(tmp_path):
    X, y = column(range(1500)), np.arange(1500) % 2
    model = plain().fit(X, y)
    assert (model.get_depth(), model.score(X, y)) == (1499, 1)
    assert model.prune(n_leaves=10).get_n_leaves() <= 10
    assert pickle.loads(pickle.dumps(model)).score(X, y) == 1
    assert model.to_text().count("\n") > 1500
    model.save(tmp_path / "deep.json")
    assert prunus.load(tmp_path / "deep.json").score(X, y) == 1


def test_the_stronger_of_two_overwhelming_columns_wins():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 20_000)
    X = np.column_stack([y ^ (rng.random(20_000) < noise) for noise in (0.1, 0.05)])
    for model in (TreeClassifier(), TreeRegressor(), plain(), plain("squared_error")):
        assert model.fit(X, y).tree_.root.feature == "x1"
        assert -1e5 < model.nodes()["log10_p"][0] < -1000


def test_the_textbook_example_stops_at_one_leaf():
    X, y = pd.DataFrame({"x": ["p"] * 10 + ["q"] * 10}), [0] * 6 + [1] * 4 + [0] * 4 + [1] * 6
    table = plain(significance=0.05).fit(X, y).nodes()
    assert list(table["is_leaf"]) == [True]
    assert (table["statistic"][0], table["p_value"][0]) == pytest.approx((0.8, 0.371), abs=1e-3)


@pytest.mark.parametrize("criterion", ["entropy", "squared_error"])
def test_alphas_are_never_negative_and_never_repeat(criterion):
    alphas = plain(criterion).fit(column(range(4)), [0, 1, 2, 3]).pruning_path_["alpha"]
    assert alphas[0] == 0
    assert (np.diff(alphas) > 0).all()


@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error", "error_based", None])
@pytest.mark.parametrize("y", [[1], [1, 1, 0], [1] * 30, [0] * 2 + [1] * 28 + [2]], ids=len)
def test_tiny_data_gives_a_sensible_tree(pruning, y):
    X = column(range(len(y)))
    model = TreeClassifier(pruning=pruning).fit(X, y)
    assert model.predict(X[[len(y) // 2]]) == 1
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_input_of_the_wrong_sort_is_refused_by_name():
    with pytest.raises(ValueError, match="TreeRegressor"):
        TreeClassifier().fit(column(range(4)), [0.1, 0.2, 0.3, 0.4])
    with pytest.raises(ValueError, match="10,000"):
        TreeClassifier().fit(column(range(10_001)), np.arange(10_001))
