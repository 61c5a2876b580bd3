"""print, nodes, rules, explain and validate."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from random_trees import PLAIN, as_model, build, random_rows, random_tree
from scipy import stats
from sklearn import metrics
from sklearn.exceptions import NotFittedError

from prunus import TreeClassifier, TreeRegressor
from prunus.tree.schema import Column


@pytest.fixture
def shop():
    """Of 100 rows in town a, 10 are bad; of 50 in town b, 40."""
    X = pd.DataFrame({"town": ["a"] * 100 + ["b"] * 50, "age": 1.0})
    y = pd.Series(["bad"] * 10 + ["good"] * 100 + ["bad"] * 40, name="status")
    return TreeClassifier(**PLAIN, smoothing=0).fit(X, y), X, y


def test_print_shows_the_rarer_class_and_the_decision(shop):
    headline, _, root, *leaves, note = (" ".join(x.split()) for x in str(shop[0]).splitlines())
    assert headline == "status = bad: 33.3% of 150 rows, 2 leaves"
    assert root == "0 all rows 150 33.3% p < 0.001"
    assert any(leaf.endswith("50 80.0% 67.0% to 88.8% 2.4 bad") for leaf in leaves)
    assert any(leaf.endswith("or missing 100 10.0% 5.5% to 17.4% 0.3 good") for leaf in leaves)
    assert "optimistic" in note


def test_print_tells_leaves_apart_far_from_zero():
    text = str(TreeRegressor(**PLAIN, smoothing=0).fit([[0], [1]], [1e9, 1e9 + 1]))
    assert "1,000,000,000.0" in text
    assert "1,000,000,001.0" in text


def test_print_shortens_long_lists_and_rules_do_not():
    column = Column("c", "category", tuple(f"level{i}" for i in range(100)))
    model = as_model(build([(0, list(range(40)), True), None, None], [column]))
    assert "level5, … 34 more}" in str(model)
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


def test_rules_describe_the_predicted_class(shop):
    rules = pd.DataFrame(shop[0].rules()).set_index("prediction")
    wilson = stats.binomtest(40, 50).proportion_ci(method="wilson")
    figures = rules.loc["bad", ["rows", "share", "probability", "low", "high", "lift"]]
    assert figures.tolist() == pytest.approx([50, 1 / 3, 0.8, *wilson, 2.4])
    assert rules.loc["good", "probability_bad"] == pytest.approx(0.1)
    assert rules["rows"].dtype == np.int64


def test_rules_for_numbers_have_students_interval():
    y = np.array([1.0, 2, 4, 8])
    rules = TreeRegressor(**PLAIN).fit(np.zeros((4, 1)), y).rules()
    assert list(rules["rule"]) == ["all rows"]
    limits = stats.ttest_1samp(y, 0).confidence_interval()
    assert [rules[name][0] for name in ("low", "high", "std")] == pytest.approx(
        [*limits, y.std(ddof=1)]
    )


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


def test_validate_matches_scipy_and_scikit_learn_for_classes():
    model, table = as_model(random_tree(12, classes=(3, 5, 8))), pa.table(random_rows(300))
    y = np.random.default_rng(0).choice([3, 5, 8], 300)
    result, predicted = model.validate(table, y), model.predict(table)
    assert (result["rows"] == 0).any()
    for leaf in pd.DataFrame(result).itertuples():
        hits = (y == predicted)[model.apply(table) == leaf.leaf]
        assert leaf.rows == len(hits)
        if leaf.rows == 0:
            assert np.isnan([leaf.observed, leaf.low, leaf.high, leaf.p_value]).all()
            continue
        counts = hits.sum(), leaf.rows
        tails = [
            stats.binomtest(*counts, leaf.expected, side).pvalue for side in ("less", "greater")
        ]
        limits = stats.binomtest(*counts).proportion_ci(method="wilson")
        expected = [hits.mean(), *limits, min(1, 2 * min(tails))]
        assert [leaf.observed, leaf.low, leaf.high, leaf.p_value] == pytest.approx(expected)
    probabilities = model.predict_proba(table)
    assert result.scores["accuracy"] == metrics.accuracy_score(y, predicted)
    assert result.scores["log_loss"] == pytest.approx(metrics.log_loss(y, probabilities))
    errors = probabilities - (y[:, None] == model.classes_)
    assert result.scores["brier"] == pytest.approx((errors**2).sum(axis=1).mean())
    confusion = pd.DataFrame(result.confusion).set_index("actual")
    np.testing.assert_array_equal(confusion, metrics.confusion_matrix(y, predicted))
    assert "Confusion matrix" in str(result)


def test_validate_matches_scipy_and_scikit_learn_for_numbers():
    model, table = as_model(random_tree(6, classes=None)), pa.table(random_rows(300))
    y = model.predict(table) + np.random.default_rng(0).normal(1, 5, 300)
    result = model.validate(table, y)
    for leaf in pd.DataFrame(result).query("rows > 1").itertuples():
        test = stats.ttest_1samp(y[model.apply(table) == leaf.leaf], leaf.expected)
        expected = [*test.confidence_interval(), test.pvalue]
        assert [leaf.low, leaf.high, leaf.p_value] == pytest.approx(expected)
    assert result.scores["r2"] == pytest.approx(model.score(table, y))


def test_a_tree_1500_deep_prints_and_lists():
    x = np.arange(1500)[:, None]
    model = TreeClassifier(**PLAIN).fit(x, x[:, 0] % 2)
    assert len(str(model).splitlines()) == 2999 + 3
    assert max(map(len, model.rules()["rule"])) < 50
    deepest = model.nodes()["depth"].max()
    assert max(len(model.explain([end])["node"]) for end in (0, 1499)) >= deepest
