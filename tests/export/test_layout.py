"""The picture of a tree is fit to publish: measured text, chosen words, grey, and real fonts."""

import io
import pickle
import re
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from random_trees import COLUMNS, PLAIN, as_model, build, chain, random_tree

from prunus import TreeClassifier, TreeRegressor
from prunus.tree.schema import Column

LONG = tuple(replace(c, name=f"{c.name} of the customer at first contact " * 3) for c in COLUMNS)
mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts(ax):
    return [" ".join(text.get_text().split()) for text in ax.texts if text.get_text()]


def assert_legible(ax, smallest=7):
    renderer = FigureCanvasAgg(ax.figure).get_renderer()
    boxes = {text: text.get_window_extent(renderer) for text in ax.texts if text.get_text()}
    for text, box in boxes.items():
        assert text.get_size() >= smallest
        assert all(ax.bbox.contains(*corner) for corner in box.corners()), text
    x0, y0, x1, y1 = np.array([box.extents for box in boxes.values()]).T
    meet = (x0 <= x1[:, None]) & (y0 <= y1[:, None])
    assert not [[list(boxes)[k] for k in pair] for pair in np.argwhere(np.triu(meet & meet.T, 1))]
    edges = [line for line in ax.lines if len(line.get_xdata()) == 3]
    for path in (line.get_path().transformed(ax.transData) for line in edges):
        assert not [t for t, box in boxes.items() if path.intersects_bbox(box, filled=False)]


def sales(n_classes=0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.uniform(30, 200, 900), "weight": rng.integers(1, 9, 900)})
    y = pd.Series(X["area"] * 2000 + X["weight"] * 9000 + rng.normal(0, 4e4, 900), name="price")
    return X, pd.qcut(y, n_classes, list("abcdefg")[:n_classes]) if n_classes else y.abs()


MODELS = {
    "one leaf": lambda: as_model(random_tree(1, 1)),
    "two classes": lambda: as_model(random_tree(4, 2, COLUMNS, ("no", "yes"))),
    "a mean": lambda: as_model(random_tree(10, 1, COLUMNS, None)),
    "a chain": lambda: as_model(chain(9)),
    "long names": lambda: as_model(random_tree(8, 1, LONG, ("W" * 80, "M" * 80))),
    "many classes": lambda: TreeClassifier(max_leaf_nodes=10).fit(*sales(7)),
    "a rate": lambda: TreeRegressor(criterion="poisson", max_leaf_nodes=5).fit(
        *sales(), sample_weight=np.linspace(0.1, 1, 900)
    ),
}


@pytest.mark.parametrize("width", [None, 7])
@pytest.mark.parametrize("name", MODELS)
def test_no_text_overlaps_is_cut_off_or_is_under_seven_points(name, width):
    ax = MODELS[name]().plot(width=width)
    assert_legible(ax)
    if width:
        assert ax.figure.get_figwidth() == pytest.approx(width)
    if width == 7 and name != "long names":
        assert ax.figure.get_figheight() < 9
        assert {"rows", "estimate"} <= set(texts(ax))


def test_a_folded_tree_of_many_classes_is_legible():
    assert_legible(as_model(random_tree(300, 1, COLUMNS, tuple("ABCDEFGHIJKLMNOPQ"))).plot())


@pytest.mark.parametrize(
    "y",
    [[0, 0, 0, 0], [1e9, 1e9, 1e9 + 1, 1e9 + 2], [1e-9, 2e-9, 7e-9, 9e-9], [-1e140, 0, 1, 1e140]],
)
def test_targets_of_any_scale_are_legible(y):
    assert_legible(TreeRegressor(**PLAIN).fit(np.arange(4)[:, None], y).plot(width=7))


@pytest.mark.parametrize(("size", "smallest"), [((9, 4), 0), ((8, 9), 7)])
def test_a_picture_is_fitted_to_given_axes(size, smallest):
    ax = Figure(figsize=size, dpi=150).add_subplot()
    assert as_model(random_tree(6)).plot(ax) is ax
    assert_legible(ax, smallest)
    assert pyplot.get_fignums() == []


def test_labels_rename_and_columns_choose():
    model = TreeRegressor(max_leaf_nodes=4).fit(*sales())
    labels = {"area": "Area (m²)", "price": "Price in $", "rows": "n", "of another model": "z"}
    ax = model.plot(width=7, labels=labels, columns=["estimate", "rows"])
    shown = texts(ax)
    assert shown[0].startswith("Price in $: mean")
    assert {c.replace("area", "Area (m²)") for c in model.nodes()["condition"][1:]} <= set(shown)
    assert shown.index("estimate") < shown.index("n")
    assert {str(rows) for rows in model.rules()["rows"]} <= set(shown)
    assert not {"node", "observed", "std"} & set(shown)
    assert "area" in str(model)
    assert_legible(model.plot(width=3.3))
    assert_legible(model.plot(width=3.3, columns=[]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0}, "width"),
        ({"width": "7in"}, "width"),
        ({"width": 700}, "inches"),
        ({"width": 7, "ax": Figure().add_subplot()}, "not both"),
        ({"labels": ["a"]}, "dict"),
        ({"labels": {"typo": "a"}}, "no column"),
        ({"columns": "rows"}, "list"),
        ({"columns": ["typo"]}, "'typo'.*'interval'"),
    ],
)
def test_bad_options_are_named_and_open_no_figure(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_model(chain(2)).plot(**options)
    assert pyplot.get_fignums() == []


def test_the_least_width_is_named_and_works():
    model = as_model(chain(9))
    with pytest.raises(ValueError, match="at least") as error:
        model.plot(width=1)
    assert_legible(model.plot(width=float(re.search(r"[\d.]+", str(error.value))[0])))


@pytest.mark.parametrize(("n_listed", "is_whole"), [(2, True), (6, True), (40, True), (400, False)])
def test_a_list_of_levels_is_given_in_full_if_it_can_be_read(n_listed, is_whole):
    levels = tuple(f"Briardale_{k}" for k in range(1000))
    tree = build([(0, [*range(n_listed)], True), None, None], [Column("town", "category", levels)])
    ax = as_model(tree).plot(width=7)
    assert_legible(ax)
    assert (", ".join(levels[:n_listed]) in " ".join(texts(ax))) == is_whole
    assert ("more}" in " ".join(texts(ax))) != is_whole


def test_each_leaf_shows_its_mix_of_classes():
    X, y = sales(3)
    model = TreeClassifier(max_leaf_nodes=3).fit(X, y)
    shown = texts(model.plot(width=7))
    for _, shares in pd.crosstab(model.apply(X), y, normalize="index").iterrows():
        present = shares[shares > 0.005].sort_values(ascending=False)
        assert ", ".join(f"{label} {share:.0%}" for label, share in present.items()) in shown


def test_bars_and_curves_differ_in_grey():
    X, y = sales(2)
    model = TreeClassifier(max_leaf_nodes=2).fit(X, y)
    low, high = (to_rgb(bar.get_facecolor()) for bar in model.plot().patches[-2:])
    assert abs(np.dot(np.subtract(low, high), [0.299, 0.587, 0.114])) > 0.15
    assert len({line.get_linestyle() for line in model.plot_gains(X, y).lines}) == 3


def test_text_stays_text_in_svg_and_pdf():
    def saved(figure, kind):
        figure.savefig(file := io.BytesIO(), format=kind)
        return file.getvalue()

    model, before = as_model(chain(1)), dict(mpl.rcParams)
    figure = pickle.loads(pickle.dumps(model.plot().figure))
    assert b">estimate</text>" in saved(figure, "svg")
    assert b">rows at random</text>" in saved(model.plot_gains().figure, "svg")
    assert b"/FontFile2" in saved(figure, "pdf")
    with PdfPages(file := io.BytesIO()) as pages:
        pages.savefig(figure)
    assert b"/Type3" in file.getvalue()
    assert dict(mpl.rcParams) == before
