"""Plots, the report and the notebook display."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib as mpl
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from random_trees import COLUMNS, as_model, build, chain, random_rows, random_tree

from prunus import TreeClassifier, TreeRegressor
from prunus.export.show.canvas import BLUE
from prunus.export.show.report import Appendix
from prunus.tree.schema import Column
from prunus.tree.table import Table

MARKUP = "<script>alert('$a_b$')</script>"
mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts(ax):
    return [" ".join(text.get_text().split()) for text in ax.texts]


def test_every_edge_has_its_condition_and_a_rows_path_is_marked():
    model = as_model(chain(4))
    ax = model.plot(highlight={"x": 2})
    assert set(model.nodes()["condition"][1:]) <= set(texts(ax))
    marked = [w for w, t in zip(texts(ax), ax.texts, strict=True) if to_hex(t.get_color()) == BLUE]
    assert marked == list(model.explain({"x": 2})["condition"][1:])


def test_a_deep_tree_is_folded_and_says_so():
    model = as_model(chain(1500))
    assert "Folded to 13 branches; rules() lists all 1,501 leaves." in texts(model.plot())
    assert "(1,477 leaves)" in model._repr_html_()


def test_dollar_signs_are_not_mathematics():
    tree = build([(0, [0], True), None, None], [Column("$\\x$", "category", ("$5 to $9", "b"))])
    ax = as_model(tree).plot()
    ax.figure.canvas.draw()
    assert "$\\x$ = $5 to $9" in texts(ax)


def test_the_pruning_plot_marks_the_limit_and_the_choice():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    model = TreeClassifier(cv=5).fit(X, X.sum(axis=1) + rng.normal(size=500) > 0)
    path, lines = model.pruning_path_, {x.get_label(): x for x in model.plot_pruning().lines}
    best, rule = path["validation_loss"].argmin(), model._fit.se_rule
    limit = path["validation_loss"][best] + rule * path["validation_se"][best]
    assert [x.get_ydata()[0] for k, x in lines.items() if k.startswith("least")] == [limit]
    assert lines[f"chosen: {model.get_n_leaves()} leaves"].get_xdata() == [model.get_n_leaves()]


def test_the_pruning_plot_says_when_nothing_was_validated():
    X = np.random.default_rng(0).normal(size=(500, 2))
    forward, default = (TreeClassifier(pruning=p).fit(X, X.sum(axis=1) > 0) for p in (None, "auto"))
    assert "no validation" in forward.plot_pruning().get_title("left")
    lines = {line.get_label(): line.get_ydata() for line in default.plot_pruning().lines}
    expected = lines["expected on new rows (not measured)"]
    np.testing.assert_array_equal(expected, default.pruning_path_["expected_loss"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


class Findings(Appendix):
    verdict = f"First.\n\n{MARKUP}"

    def tables(self):
        return {MARKUP: Table({MARKUP: [MARKUP]})}

    def figures(self):
        return {f'">{MARKUP}': Figure()}


def test_the_report_is_whole_offline_and_keeps_text_as_text(tmp_path):
    columns = [Column(MARKUP, "category", (MARKUP, "b"))]
    model = as_model(build([(0, [0], True), None, None], columns, (MARKUP, "z"), name=MARKUP))
    X = pa.table(random_rows(20, columns=columns))
    model.report(tmp_path / "report.html", X, model.predict(X), Findings())
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(html)
    assert "script" not in page.tags
    assert [link[:19] for link in page.links] == ["data:image/svg+xml;"] * 5
    assert not re.search(r"url\(|@import", html)
    sections = "Data", "set aside", "Gains", "AUC", "Confusion matrix", "Stability", "Settings"
    for words in (*model.rules()["rule"], *sections, "min_samples_leaf", "First."):
        assert words in page.text
    assert pyplot.get_fignums() == []


def test_the_report_gives_the_settings_and_notes_of_the_fit(tmp_path):
    x = np.arange(60.0)[:, None]
    model = TreeRegressor(max_depth=1, min_samples_leaf=17).fit(x, x[:, 0])
    model._state = replace(model._fit, tree=replace(model.tree_, notes=(f"Set {MARKUP} aside.",)))
    stability = model.set_params(min_samples_leaf=23).stability(x, x[:, 0], 4)
    model.report(tmp_path / "report.html", stability=stability)
    text = Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    for words in ("min_samples_leaf17", f"Set {MARKUP} aside.", "100%", "not been checked"):
        assert words in text


def test_a_report_stays_small_however_many_the_classes(tmp_path):
    model = as_model(random_tree(2, columns=COLUMNS[:1], classes=tuple(range(3000))))
    X = pa.table(random_rows(40, columns=COLUMNS[:1]))
    model.report(tmp_path / "report.html", X, np.arange(2970, 3010))
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(html) < 500_000
    assert "count as errors: 3000, 3001" in html


def test_the_charts_draw_the_gains_and_the_validation():
    tree, X = random_tree(5, 3), pa.table(random_rows(200))
    model = as_model(replace(tree, target=replace(tree.target, name="$\\x$")))
    y = np.random.default_rng(0).choice(model.classes_, 200)
    ax = model.plot_gains(X, y)
    for line, gains in zip(ax.lines, (model.gains(), model.gains(X, y)), strict=False):
        assert line.get_xdata()[1:].tolist() == gains["cumulative_share"].tolist()
        assert line.get_ydata()[1:].tolist() == gains["cumulative_capture"].tolist()
    ax, reached = (
        model.plot_calibration(X, y),
        pd.DataFrame(model.validate(X, y)).query("rows > 0").sort_values("rows", ascending=False),
    )
    np.testing.assert_array_equal(
        ax.collections[0].get_offsets(), reached[["expected", "observed"]]
    )
    ax.figure.canvas.draw()
    assert "$\\x$" in ax.get_title("left")


def test_a_report_of_one_leaf_needs_no_data_but_not_half_of_it(tmp_path):
    model, path = as_model(chain(0)), tmp_path / "report.html"
    with pytest.raises(ValueError, match="together"):
        model.report(path, y=[1])
    model.report(path)
    assert "all rows" in path.read_text(encoding="utf-8")


def test_a_notebook_shows_the_tree_once_there_is_one():
    html = as_model(random_tree(9))._repr_mimebundle_()["text/html"]
    assert Page(html).tags.count("details") == html.count("</details>") == 8
    assert "TreeClassifier" in TreeClassifier()._repr_mimebundle_()["text/html"]
