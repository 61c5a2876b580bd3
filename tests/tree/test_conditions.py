"""A rule, applied as it is written, picks out exactly the rows of its leaf."""

import operator
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from random_trees import COLUMNS, DAY, PLAIN, as_model, build, random_rows, random_tree

from prunus import TreeClassifier
from prunus.tree.conditions import edge_condition, edge_conditions, leaf_rules
from prunus.tree.schema import Column
from prunus.tree.wording import level_text, value_text

SIGNS = {"<=": operator.le, ">": operator.gt, "=": operator.eq}
UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


def read_label(text):
    return text[1:-1].replace('""', '"') if text.startswith('"') else text


def read_value(column, text):
    if column.kind == "ordered":
        return column.levels.index(text)
    if column.kind == "boolean":
        return {"true": True, "false": False}[text]
    if column.kind == "duration":
        seconds = sum(float(n) * UNITS[unit] for n, unit in re.findall(r"([\d.]+)([a-z]+)", text))
        return timedelta(seconds=-seconds if text.startswith("-") else seconds)
    if column.kind == "number":
        return float(text)
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment.replace(tzinfo=UTC) if text.endswith(" UTC") else moment


def holds(clause, row):
    """Read one column's condition as a person would, knowing only the docs."""
    words, *extras = clause.removeprefix("(").removesuffix(")").split(" or ")
    (column,) = (column for column in COLUMNS if column.name in words)
    before, after = (part.strip() for part in words.split(column.name))
    cell = row[column.name]
    if cell is None or cell != cell or (column.kind == "ordered" and cell not in column.levels):
        return "missing" in extras or after == "is missing"
    if after in ("is missing", "is not missing", ""):
        return after == "is not missing"
    if column.kind == "category":
        sign, listed = re.fullmatch(r"(=|!=|in|not in) \{?(.*?)\}?", after).groups()
        labels = map(read_label, re.findall(r'(?:^|, )("(?:[^"]|"")*"|[^,]+)', listed))
        text = f"{cell:g}" if isinstance(cell, float) else str(cell)
        is_unseen = "unseen" in extras and cell not in column.levels
        return is_unseen or (text in labels) == (sign in ("=", "in"))
    if column.kind in ("ordered", "date"):
        cell = read_value(column, str(cell))
    sign, limit = after.split(" ", 1)
    is_above = not before or read_value(column, before.removesuffix(" <")) < cell
    return is_above and SIGNS[sign](cell, read_value(column, limit))


@pytest.mark.parametrize("seed", range(12))
def test_each_row_meets_the_rule_of_its_own_leaf_and_no_other(seed):
    model, table = as_model(random_tree(25, seed)), pa.table(random_rows(60, seed))
    rules = model.rules(show_missing=True)
    for row, reached in zip(table.to_pylist(), model.apply(table), strict=True):
        met = [all(holds(c, row) for c in rule.split(" and ")) for rule in rules["rule"]]
        assert rules["leaf"][met].tolist() == [reached]


@pytest.mark.parametrize("seed", range(12))
def test_following_the_edges_as_worded_reaches_the_same_leaf(seed):
    tree, table = random_tree(40, seed), pa.table(random_rows(100, seed))
    words = edge_conditions(tree, show_missing=True)
    for row, reached in zip(table.to_pylist(), as_model(tree).apply(table), strict=True):
        node = tree.root
        while not node.is_leaf:
            (node,) = (child for child in node.children if holds(words[child.number], row))
        assert node.number == reached
    assert [edge_condition(tree, at) for at in range(len(tree))] == edge_conditions(tree)


@pytest.mark.parametrize("seed", range(8))
def test_the_plain_wording_is_exact_for_the_training_rows(seed):
    rng = np.random.default_rng(seed)
    columns = [COLUMNS[j] for j in (0, 2, 3, 8, 9)]
    rows = random_rows(120, seed, columns)
    for name in rng.permutation(list(rows))[:3]:  # these columns have few missing values or none
        known = [x for x in rows[name] if x is not None and x == x]
        rows[name] = rng.choice(np.array(known + [None] * (seed % 3), object), 120).tolist()
    rows["zip"] = [x if x == x else None for x in rows["zip"]]
    table, y = pa.table(rows), rng.integers(2, size=120)
    model = TreeClassifier(**PLAIN, max_leaf_nodes=25, categorical_features=["zip"]).fit(table, y)
    rules, words = model.rules(), pd.DataFrame(model.nodes()).set_index("node")["condition"]
    assert not any("unseen" in rule for rule in rules["rule"])
    for row, reached in zip(table.to_pylist(), model.apply(table), strict=True):
        met = [all(holds(c, row) for c in rule.split(" and ")) for rule in rules["rule"]]
        assert rules["leaf"][met].tolist() == [reached]
        node = model.tree_.root
        while not node.is_leaf:
            (node,) = (child for child in node.children if holds(words[child.number], row))
        assert node.number == reached


def test_missing_values_are_mentioned_where_training_had_them_or_on_request():
    X = pd.DataFrame({"full": [0, 0, 0, 1, 1, 1, 1], "part": [0, 0, 0, 1, 2, 2, np.nan]})
    model = TreeClassifier(**PLAIN).fit(X, list("aaabccc"))
    assert list(model.rules()["rule"]) == [
        "full = 0",
        "full = 1 and part <= 1",
        "full = 1 and (part > 1 or missing)",
    ]
    assert "(full > 0 or missing)" in model.rules(show_missing=True)["rule"][1]
    assert model.explain({"full": None, "part": 1})["condition"][1] == "full > 0 or missing"


def test_conditions_on_one_column_merge():
    tree = build([(0, 3.0, True), None, (0, 5.0, False), None, None], [Column("x")])
    assert leaf_rules(tree) == ["x <= 3 or missing", "3 < x <= 5", "x > 5"]


def test_levels_are_worded_by_the_shorter_list():
    columns = [Column("c", "category", tuple("abcde"))]
    few, many = (build([(0, codes, True), None, None], columns) for codes in ([1], [0, 1, 2]))
    assert leaf_rules(few) == ["c != b or missing", "c = b"]
    assert leaf_rules(many) == ["c in {d, e} or missing", "c not in {d, e}"]
    assert leaf_rules(many, True) == ["c in {d, e} or unseen or missing", "c in {a, b, c}"]


def test_a_cut_is_printed_in_full():
    x = np.array([[1000.001], [1000.002], [1000.003], [1000.004]])
    model = TreeClassifier(**PLAIN).fit(x, [0, 0, 1, 1])
    cut = float(re.search(r"x0 <= ([\d.]+)", str(model))[1])
    assert (x[:, 0] > cut).tolist() == [0, 0, 1, 1]


def test_a_split_on_missing_values_has_no_sentinel():
    model = TreeClassifier(**PLAIN).fit(pd.DataFrame({"x": [7, 7, np.nan, np.nan]}), [0, 0, 1, 1])
    assert list(model.rules()["rule"]) == ["x is not missing", "x is missing"]


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        (Column("x"), -0.0, "0"),
        (Column("x"), 1_700_000_001.5, "1700000001.5"),
        (Column("x", "date"), 18_262 * DAY, "2020-01-01"),
        (Column("x", "date"), 18_262.5 * DAY, "2020-01-01 12:00"),
        (Column("x", "datetime"), 10e6, "1970-01-01 00:00:10"),
        (Column("x", "datetime", time_zone="Asia/Tokyo"), 0.0, "1970-01-01 00:00 UTC"),
        (Column("x", "duration"), -(DAY + 1.5e6), "-1d 1.5s"),
    ],
)
def test_values_are_written_as_people_write_them(column, value, text):
    assert value_text(column, value) == text


@pytest.mark.parametrize(
    ("label", "text"),
    [("missing", '"missing"'), ("a or b", '"a or b"'), ("a\nb", "a\\nb"), (True, "true")],
)
def test_labels_cannot_be_misread(label, text):
    assert level_text(label) == text
