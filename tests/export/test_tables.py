"""print, nodes, rules and explain."""

import re
from ast import literal_eval
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from random_trees import PLAIN, as_model, build, random_rows, random_tree
from sklearn.exceptions import NotFittedError

from prunus import TreeClassifier, TreeRegressor
from prunus.tree.schema import Column


@pytest.fixture
def shop():
    """Of 100 rows in town a, 10 are bad; of 50 in town b, 40."""
    X = pd.DataFrame({"town": ["a"] * 100 + ["b"] * 50, "age": 1.0})
    y = pd.Series(["bad"] * 10 + ["good"] * 100 + ["bad"] * 40, name="status")
    return TreeClassifier(**PLAIN, smoothing=0).fit(X, y), X, y


def test_print_shows_what_was_counted_apart_from_what_is_estimated(shop):
    _, X, y = shop
    model = TreeClassifier(**PLAIN, smoothing=50).fit(X, y)
    headline, heading, root, a, b = (" ".join(x.split()) for x in str(model).splitlines())
    assert headline == "status = bad: 33.3% of 150 rows, 2 leaves"
    assert heading == "node rows bad observed estimate 95% interval lift"
    assert root == "0 all rows 150"
    assert a.startswith("1 |-- town = a 100 10 10.0% ")
    p, low, high, lift = (model.rules()[k][1] for k in ("probability", "low", "high", "lift"))
    assert b == f"2 `-- town = b 50 40 80.0% {p:.1%} {100 * low:.1f} to {100 * high:.1f} {lift:.1f}"
    assert p < 0.8


def test_print_shows_the_decision_where_costs_move_it(shop):
    _, X, y = shop
    lines = str(TreeClassifier(**PLAIN, costs={"bad": 20}).fit(X, y)).splitlines()
    assert [line.split()[-1] for line in lines[1:5]] == ["predicts", "150", "bad", "bad"]


def test_print_folds_to_a_screen_and_to_text_gives_the_rest():
    model = as_model(random_tree(200, columns=[Column("x"), Column("z")]))
    printed, whole = str(model), model.to_text()
    assert printed == model.to_text(30)
    assert printed.isascii()
    assert len(printed.splitlines()) <= 70
    assert "to_text() shows all 200 leaves" in printed
    hidden = [int(count) - 1 for count in re.findall(r"\((\d+) leaves\)", printed)]
    assert 30 + sum(hidden) == 200
    assert len(re.findall(r"^ *\d+  ", whole, re.MULTILINE)) == 399
    assert len({len(line) for line in whole.splitlines() if " to " in line}) == 1
    with pytest.raises(ValueError, match="max_leaves"):
        model.to_text(0)


def test_a_rare_class_gets_the_digits_that_it_needs():
    y = np.arange(20_000) < 3
    assert "0.015% of 20,000 rows" in str(TreeClassifier(**PLAIN).fit(np.zeros((20_000, 1)), y))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"pruning": None}, "significant"),
        ({"significance": None, "pruning": "significance"}, "significant"),
        ({"min_samples_leaf": 7}, "too few rows"),
    ],
)
def test_one_leaf_says_why_and_what_to_set(options, reason):
    x, y = np.arange(12)[:, None], [0, 1] * 6
    text = str(TreeClassifier(**options).fit(x, y))
    assert reason in text
    advice = {name: literal_eval(value) for name, value in re.findall(r"(\w+)=(\w+)", text)}
    assert TreeClassifier(**options | advice).fit(x, y).score(x, y) == 1


def test_print_passes_on_what_the_fit_set_aside():
    tree = replace(random_tree(2), notes=("Set aside id:\nan identifier.",))
    assert str(as_model(tree)).splitlines()[-1] == "Set aside id:\\nan identifier."


def test_print_tells_leaves_apart_far_from_zero():
    text = str(TreeRegressor(**PLAIN, smoothing=0).fit([[0], [1]], [1e9, 1e9 + 1]))
    assert "1,000,000,000.0" in text
    assert "1,000,000,001.0" in text


def test_print_shortens_long_lists_and_rules_do_not():
    column = Column("c", "category", tuple(f"level{i}" for i in range(100)))
    model = as_model(build([(0, list(range(40)), True), None, None], [column]))
    assert "level1, ... 38 more}" in str(model)
    assert model.rules()["rule"][1].count("level") == 40


def test_a_forced_split_is_marked(shop):
    model, X, y = shop
    forced = model.split(0, "town", X, y)
    assert forced.nodes()["forced"].tolist() == [True, False, False]
    assert str(forced).splitlines()[2].endswith("forced")


def test_an_unfitted_model_prints_but_has_nothing_to_show():
    assert str(TreeClassifier(max_depth=2)) == "TreeClassifier(max_depth=2)"
    for call in (TreeClassifier.rules, TreeClassifier.plot, TreeClassifier.plot_pruning):
        with pytest.raises(NotFittedError):
            call(TreeClassifier())


def test_rules_report_on_one_class_throughout(shop):
    rules = pd.DataFrame(shop[0].rules()).set_index("prediction")
    assert rules["label"].tolist() == ["bad", "bad"]
    figures = rules[["rows", "share", "events", "observed", "probability", "lift"]]
    assert figures.loc["bad"].tolist() == pytest.approx([50, 1 / 3, 40, 0.8, 0.8, 2.4])
    assert figures.loc["good"].tolist() == pytest.approx([100, 2 / 3, 10, 0.1, 0.1, 0.3])
    assert (rules["low"] < rules["probability_bad"]).all()
    assert (rules["probability_bad"] < rules["high"]).all()
    assert rules["rows"].dtype == rules["events"].dtype == np.int64


def test_nodes_give_cuts_and_levels_as_values():
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(30, size=200), "D")
    grade = pd.Categorical(rng.choice(list("ABC"), 200), ordered=True)
    X = pd.DataFrame({"x": rng.normal(size=200), "day": day, "grade": grade})
    X["town"] = rng.choice(list("abcd"), 200)
    model = TreeRegressor(**PLAIN, max_depth=7).fit(X, rng.normal(size=200))
    nodes, reaching = pd.DataFrame(model.nodes()), {0: X}
    for node in nodes.query("not is_leaf").itertuples():
        rows = reaching[node.node]
        values = rows[node.feature].dt.day_name() if node.part == "weekday" else rows[node.feature]
        right = values > node.cut if node.levels is None else values.isin(node.levels)
        for child, side in zip(model.tree_[node.node].children, (~right, right), strict=True):
            reaching[child.number] = rows[side]
            assert side.sum() == child.rows
    assert set(nodes["feature"].dropna()) == set(X)


def test_rules_for_numbers_have_the_sample_deviation_and_an_interval():
    y = np.array([1.0, 2, 4, 8])
    rules = TreeRegressor(**PLAIN).fit(np.zeros((4, 1)), y).rules()
    assert list(rules["rule"]) == ["all rows"]
    assert rules["std"][0] == pytest.approx(y.std(ddof=1))
    assert rules["low"][0] == 0 < y.mean() < rules["high"][0]


def test_nodes_link_by_number_after_pruning():
    model = as_model(random_tree(30)).prune(n_leaves=12)
    nodes = pl.DataFrame(model.nodes())
    links = {(node.number, child.number) for node in model.tree_ for child in node.children}
    assert set(nodes.select("parent", "node").rows()) == links | {(-1, 0)}
    assert (nodes["feature"].is_null() == nodes["is_leaf"]).all()
    assert (nodes["stop_reason"].is_null() != nodes["is_leaf"]).all()


def test_a_tiny_p_value_keeps_its_logarithm():
    x = np.arange(20_000)[:, None]
    nodes = TreeClassifier(pruning=None).fit(x, x[:, 0] > 9999).nodes()
    assert nodes["p_value"][0] == 0
    assert -np.inf < nodes["log10_p"][0] < -1000


def test_explain_ends_at_the_prediction():
    model, table = as_model(random_tree(40)), pa.table(random_rows(20))
    expected = zip(model.apply(table), model.predict_proba(table)[:, 1], strict=True)
    for row, (leaf, probability) in zip(table.to_pylist(), expected, strict=True):
        steps = model.explain(row)
        assert (steps["node"][0], steps["node"][-1]) == (0, leaf)
        assert steps["probability_yes"][-1] == probability


@pytest.mark.parametrize(
    ("town", "value", "flag"), [("b", "b", None), (None, None, "missing"), ("z", None, "unseen")]
)
def test_explain_flags_missing_and_unseen_values(shop, town, value, flag):
    steps = shop[0].explain({"town": town, "age": 3})
    assert (steps["value"][1], steps["flag"][1]) == (value, flag)


def test_a_tree_1500_deep_prints_and_lists():
    x = np.arange(1500)[:, None]
    model = TreeClassifier(**PLAIN).fit(x, x[:, 0] % 2)
    assert len(model.to_text().splitlines()) == 2999 + 3
    assert max(map(len, model.rules()["rule"])) < 50
    deepest = model.nodes()["depth"].max()
    assert max(len(model.explain([end])["node"]) for end in (0, 1499)) >= deepest
