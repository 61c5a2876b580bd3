"""Whole cuts, flags and the levels that are there: plainer words for the same rows."""

import re

import numpy as np
import pandas as pd
import pytest
from random_trees import PLAIN
from scipy import sparse

from prunus import TreeClassifier, TreeRegressor, load

FITS = [{}, {"max_leaf_nodes": 6}, {"pruning": "reduced_error"}, {"lookahead": 1}]


def customers(n=1500):
    """No customer who pays over 25 is without internet."""
    rng = np.random.default_rng(0)
    internet = rng.choice(["DSL", "Fiber optic", "No"], n, p=[0.3, 0.45, 0.25])
    X = pd.DataFrame(
        {
            "internet": internet,
            "pays": np.where(rng.random(n) < 0.3, 20.5, 60.5) * (internet != "No"),
            "rooms": rng.integers(1, 8, n),
            "area": rng.integers(0, 3000, n).astype(float),
            "flag": rng.integers(2, size=n),
        }
    )
    inner = 4 * (internet == "Fiber optic") + 2 * (X["rooms"] > 3) + 2 * X["flag"]
    return X, np.where(X["pays"] > 25, 20 + inner, 3 * (X["area"] > 1234)) + rng.normal(0, 0.3, n)


def selected(rule, X):
    """By pandas, after a change of spelling."""
    for level in ("DSL", "Fiber optic", "No"):
        rule = rule.replace(level, repr(level))
    return X.eval(rule.replace(" = ", " == ").replace("{", "[").replace("}", "]"), engine="python")


@pytest.mark.parametrize("options", FITS)
def test_whole_columns_get_whole_cuts_that_select_the_rows_of_their_leaves(options):
    X, y = customers()
    model = TreeRegressor(**options).fit(X, y)
    nodes, rules = pd.DataFrame(model.nodes()), model.rules()
    cuts = nodes.query("feature in ['rooms', 'area', 'flag']")["cut"]
    assert len(cuts) > 1
    assert (cuts % 1 == 0).all()
    assert not nodes["condition"].str.match("flag [<>]").any()
    for leaf, rule in zip(rules["leaf"], rules["rule"], strict=True):
        np.testing.assert_array_equal(selected(rule, X), model.apply(X) == leaf)


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(3, 4, 3), (-4, -3, -4), (3, 5, 4), (3, 6, 4), (3.5, 4.5, 4), (3, 3.5, 3.2)],
)
def test_the_cut_between_two_values(low, high, cut):
    assert TreeClassifier(**PLAIN).fit([[low], [high]], [0, 1]).nodes()["cut"][0] == cut


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize(
    ("others", "words"),
    [([], ["x0 = 0", "x0 = 1"]), ([2], ["x0 <= 0", "x0 > 0"]), ([-1], ["x0 <= 0", "x0 > 0"])],
)
def test_only_a_column_of_zeros_and_ones_reads_as_a_flag(form, others, words):
    x = np.array([0] * 200 + [1] * 5 + others)
    model = TreeClassifier(**PLAIN).fit(form(x[:, None]), x > 0)
    assert list(model.rules()["rule"]) == words


@pytest.mark.parametrize("options", FITS[:2])
def test_the_levels_that_are_there_are_named_and_saved(options, tmp_path):
    X, y = customers()
    model = TreeRegressor(**options).fit(X, y)
    assert "internet = Fiber optic" in str(model)
    assert "!=" not in str(model)
    assert str(model).endswith("Any other category goes to the first branch.")
    assert "internet != DSL" in model.to_text(show_missing=True)
    model.save(tmp_path / "model.json")
    assert str(load(tmp_path / "model.json")) == str(model)


def test_a_split_names_no_values_that_its_held_out_rows_belie():
    X, y = customers(400)
    train, held_out = np.arange(300), np.arange(300, 400)
    X.loc[X.query("index >= 300 and pays > 25").index[0], ["internet", "flag"]] = "No", 2
    model = TreeRegressor(pruning="reduced_error", cv=[(train, held_out)]).fit(X, y)
    assert {"internet", "flag"} <= set(model.nodes()["feature"])
    for leaf, rule in zip(model.rules()["leaf"], model.rules()["rule"], strict=True):
        np.testing.assert_array_equal(selected(rule, X), model.apply(X) == leaf)


def test_forced_splits_are_worded_alike():
    X, y = customers()
    model = TreeRegressor(max_depth=1).fit(X, y)
    for feature, at, words in (
        ("internet", "DSL", "internet = Fiber optic"),
        ("flag", 0.5, "flag = 1"),
    ):
        for given in (at, None):
            assert words in str(model.split(2, feature, at=given, X=X, y=y))


def test_a_row_unlike_any_in_training_is_explained_in_words_that_hold_for_it():
    X, y = customers()
    model = TreeRegressor().fit(X, y)
    row = X.query("pays > 25").iloc[:1].assign(internet="No", flag=2)
    steps = [step.removesuffix(" or missing") for step in model.explain(row)["condition"][1:]]
    assert {"internet != DSL", "flag > 0"} <= set(steps)
    assert all(selected(step, row).all() for step in steps)


def test_the_footer_speaks_of_missing_values_only_if_some_can_meet_a_split_that_saw_none():
    def footer(x):
        X = pd.DataFrame({"group": [0] * 4 + [1] * 4, "x": x})
        return TreeRegressor(**PLAIN).fit(X, [0, 0, 1, 1, 10, 10, 11, 11]).nodes().note

    assert footer([1, 1, 2, 2] * 2) == ""
    assert footer([1, 1, 2, np.nan] * 2) == ""
    assert footer([1, 1, 2, np.nan, 1, 1, 2, 2]).startswith("Missing values that a split never saw")


def named_levels(condition):
    """Whether a condition on a category is negated, and the levels that it lists."""
    sign, listed = re.fullmatch(r"\w+ (=|!=|in|not in) \{?(.*?)\}?", condition).groups()
    return sign in ("!=", "not in"), set(listed.split(", "))


@pytest.mark.parametrize("seed", range(8))
def test_siblings_visibly_share_out_their_parents_rows(seed):
    rng = np.random.default_rng(seed)
    shares = [0.5, 0.02, *[0.08] * 6]
    X = pd.DataFrame({x: rng.choice(list("abcdefgh"), 150, p=shares) for x in ("room", "town")})
    y = rng.normal(size=150) + 8 * (X["town"] == "a") + 4 * (X["room"] == "a")
    model = TreeRegressor(**PLAIN).fit(X, y)
    nodes, paths = model.nodes().to_pandas(), model.decision_path(X).toarray() > 0
    for parent, pair in nodes[1:].groupby("parent"):
        (left_not, left), (right_not, right) = map(named_levels, pair["condition"])
        if left_not or right_not:
            assert (left, left_not) == (right, not right_not)
        else:
            column = pair["condition"].iloc[0].split()[0]
            assert not left & right
            assert left | right >= set(X[column][paths[:, parent]])
