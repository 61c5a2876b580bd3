"""Copies count once. Other rows that share values are judged as units, or taken at face value."""

import numpy as np
import pandas as pd
import pytest
from oracles import KINDS, assert_same_tree, random_table
from scipy import sparse
from sklearn.metrics import r2_score

import prunus
from prunus import TreeClassifier, TreeRegressor

rng = np.random.default_rng


def customers(seed, count, rows, step=0.0):
    """Five attributes and an effect for each customer, and an amount on each row."""
    g, customer = rng(seed), np.arange(count).repeat(rows)
    X = np.c_[g.normal(size=(count, 5))[customer], g.normal(size=len(customer))]
    return X, g.normal(size=count)[customer] + g.normal(size=len(X)) + step * (X[:, 5] > 0)


@pytest.mark.parametrize("count", [50, 100, 500])
def test_a_sample_of_customers_gives_the_real_split_alone(count):
    new, _ = customers(99, 500, 4)
    fits = [TreeRegressor().fit(*customers(s, count, 2000 // count, 1)) for s in range(7)]
    scores = [np.corrcoef(fit.predict(new), new[:, 5] > 0)[0, 1] for fit in fits]
    assert np.median(scores) > 0.95
    assert np.median([fit.get_n_leaves() for fit in fits]) == 2


@pytest.mark.parametrize("n_differing", [0, 1, 2, 3])
@pytest.mark.parametrize("n_values", [3, 100, 10**9])
def test_a_join_gives_the_tree_of_the_table_however_many_columns_it_adds(n_differing, n_values):
    X, y = random_table(0, 4000, ["continuous"] * 3 + ["few", "levels"], 2)

    def lines(rows):
        added = rng(1).integers(0, n_values, (n_differing, len(rows)))
        return X.iloc[rows].assign(**dict(zip("abc", added, strict=False))), y[rows]

    once, thrice = (TreeClassifier().fit(*lines(np.arange(800).repeat(k))) for k in (1, 3))
    new = lines(np.arange(800, 4000))
    assert thrice.score(*new) == pytest.approx(once.score(*new), abs=0.01)
    assert abs(thrice.get_n_leaves() - once.get_n_leaves()) <= 1
    assert "67% of rows are copies" in str(thrice)


@pytest.mark.parametrize("n_rows", [1, 3, 9, 10, 50])
def test_a_few_rows_that_are_copied_often_are_found(n_rows):
    X, y = random_table(0, 2000, ["continuous"] * 6, 2, signal=0)
    rows = np.r_[:2000, np.arange(n_rows).repeat(40)]
    listed = TreeClassifier().fit(X.iloc[rows], y[rows]).adjustments(X.iloc[rows], y[rows])
    np.testing.assert_array_equal(listed["copy_of"], rows[2000:])


@pytest.mark.parametrize("form", ["float32", "sparse", "wide", "short"])
def test_copies_are_found_in_any_form(form):
    g, rows = rng(0), np.arange(600).repeat(2)
    X = {
        "float32": lambda: np.stack([x := g.normal(size=(600, 4)), x.astype("f4")], 1),
        "sparse": lambda: sparse.random_array((600, 900), density=0.01, rng=g).tocsr()[rows],
        "wide": lambda: g.integers(0, 2, (600, 100))[rows],
        "short": lambda: g.integers(0, 3, (600, 5))[rows],
    }[form]()
    model = TreeRegressor().fit(X.reshape(1200, -1), g.normal(size=600)[rows])
    assert "50% of rows are copies" in str(model)


@pytest.mark.parametrize("share", [0.002, 0.01])
@pytest.mark.parametrize("stray", ["blank", "zero", "any"])
def test_stray_cells_do_not_part_a_customers_rows(stray, share):
    leaves = []
    for seed in range(5):
        X, y = customers(seed, 250, 16)
        strays = {"blank": np.nan, "zero": 0, "any": rng(8).normal(size=X.shape)}[stray]
        X = np.where(rng(seed + 9).random(X.shape) < share, strays, X)
        leaves.append(TreeRegressor().fit(X, y).get_n_leaves())
    assert leaves.count(1) >= 4


@pytest.mark.parametrize("is_named", [False, True])
def test_classes_that_are_more_clustered_than_the_rest_are_no_evidence(is_named):
    """Each customer buys at random, but always pays in the same way."""
    customer, leaves = np.arange(300).repeat(10), []
    for g in map(rng, range(20)):
        X, way = g.normal(size=(300, 5))[customer], g.choice(["card", "bank"], 300)[customer]
        y, groups = np.where(g.random(3000) < 0.6, "none", way), customer if is_named else None
        leaves.append(TreeClassifier().fit(X, y, groups=groups).get_n_leaves())
    assert leaves.count(1) >= 18


def test_copies_do_not_hide_the_customers_that_they_belong_to():
    X, y = customers(0, 100, 12)
    X[:, 5] = X[:, 5].round(3)
    assert TreeRegressor().fit(np.tile(X, (3, 1)), np.tile(y, 3)).get_n_leaves() == 1


@pytest.mark.parametrize("n_values", [12, 100])
@pytest.mark.parametrize("n_copies", [2, 5])
def test_customers_do_not_hide_the_copies_of_their_rows(n_values, n_copies):
    leaves = []
    for seed in range(10):
        X, y = customers(seed, 150, 8)
        X[:, 5] = rng(seed).integers(0, n_values, len(y))  # such as a month
        model = TreeRegressor().fit(X.repeat(n_copies, axis=0), y.repeat(n_copies))
        assert f"{1 - 1 / n_copies:.0%} of rows are copies" in str(model)
        assert "Held-out units (rows that share x0, x1, x2, x3, x4)" in str(model)
        leaves.append(model.get_n_leaves())
    assert leaves.count(1) >= 9


@pytest.mark.parametrize("rate", [0.03, 0.1, 0.5, 0.7, 1])
def test_months_without_a_claim_are_no_copies(rate):
    for seed in range(5):
        X = customers(seed, 250, 16)[0][:, :5]
        y = rng(seed).poisson(rate * (0.5 + (X[:, 0] > 0)))
        assert "copies" not in str(TreeRegressor().fit(X, y))


@pytest.mark.parametrize("beside", ["nothing", "noise", "price", "name"])
def test_a_category_that_decides_the_target_is_no_cluster(beside):
    product = np.arange(3000) % 150
    X = pd.DataFrame({"product": product.astype(str)})
    X["x"] = {
        "nothing": 0,
        "noise": rng(0).random(3000),
        "price": rng(0).random(150)[product],
        "name": rng(0).permutation(150).astype(str)[product],
    }[beside]
    for y, model in ((product % 7 < 3, TreeClassifier()), (np.sin(product), TreeRegressor())):
        assert model.fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("count", [8, 20, 40])
def test_a_few_stores_are_taken_at_face_value_and_the_printout_names_groups(count):
    X, y = customers(0, count, 4000 // count)
    model = TreeRegressor().fit(X, y)
    assert model.get_n_leaves() == TreeRegressor(robust=False).fit(X, y).get_n_leaves() > 2
    assert "x0, x1, x2, x3, x4 are alike, and count in full" in str(model)
    assert "as groups" in str(model)
    assert model.adjustments(X, y).n_rows == 0


@pytest.mark.parametrize("is_exact", [False, True])
def test_a_code_keeps_its_effect_when_its_attributes_are_joined_on(is_exact):
    product, g = np.arange(6000) % 300, rng(0)
    X = pd.DataFrame(g.random((300, 3))[product], columns=["price", "weight", "size"])
    X["product"] = product.astype(str)
    rate = np.where(g.random(300) < 0.5, 1.0 if is_exact else 0.9, 0)[product]
    model = TreeClassifier(pos_label=True).fit(X, g.random(6000) < rate)
    assert r2_score(rate, model.predict_proba(X)[:, 1]) > 0.95
    assert "copies" not in str(model)


def test_an_id_does_not_hide_the_copies_of_a_join():
    X, y = random_table(0, 900, ["continuous"] * 4, 2, signal=0)
    rows = np.arange(900).repeat(4)
    model = TreeClassifier().fit(X.assign(id=np.arange(900).astype(str)).iloc[rows], y[rows])
    assert model.get_n_leaves() == 1
    assert "75% of rows are copies" in str(model)


def test_the_replicates_of_a_few_doses_are_evidence():
    g = rng(0)
    X = np.c_[[0, 0.5, 1, 2, 4, 8], g.normal(size=(6, 4))].repeat(40, axis=0)
    truth = 6 * X[:, 0] / (X[:, 0] + 1.5)
    assert r2_score(truth, TreeRegressor().fit(X, g.normal(truth)).predict(X)) > 0.95


def test_symptoms_that_go_together_are_neither_copies_nor_units():
    for g in map(rng, range(5)):
        disease = g.integers(0, 15, 600)
        X = (g.random((15, 30)) < 0.4)[disease] ^ (g.random((600, 30)) < 0.4 * g.random(30) ** 6)
        model = TreeClassifier().fit(X, disease)
        assert model.score(X, disease) > 0.9
        assert not model.tree_.notes


@pytest.mark.parametrize("own", [0, 1])
def test_visits_in_order_get_a_note_and_the_same_tree(own):
    g, patient = rng(0), np.arange(300).repeat(6)
    age = g.integers(30, 80, 300)[patient] + np.arange(1800) % 6
    X = pd.DataFrame({"sex": g.choice(["f", "m"], 300)[patient], "age": age})
    y = (age > 55) + own * g.normal(size=300)[patient] + g.normal(size=1800)
    model, order = TreeRegressor().fit(X, y), g.permutation(1800)
    assert ("as in a panel, and mostly share sex" in str(model)) == bool(own)
    assert_same_tree(TreeRegressor().fit(X.iloc[order], y[order]), model)


def test_columns_that_recode_one_another_link_nothing():
    age = rng(0).integers(18, 90, 3000)
    X, y = np.c_[age, age**2, np.log(age), -age], np.sin(age / 5) + rng(1).normal(size=3000)
    assert not TreeRegressor().fit(X, y).tree_.notes


@pytest.mark.parametrize(("n_columns", "reach"), [(4, 2), (8, 2), (12, 1), (20, 0.6)])
def test_short_columns_that_go_together_link_nothing(n_columns, reach):
    g = rng(0)
    X = g.normal(1.5 * g.normal(size=(3000, 1)), size=(3000, n_columns)).clip(-reach, reach).round()
    assert not TreeRegressor().fit(X, g.normal(X.mean(axis=1), 0.5)).tree_.notes


@pytest.mark.parametrize("cause", ["copies", "groups"])
def test_every_call_allows_for_copies_and_groups(cause):
    X, y = customers(1, 100, 20)
    X, given = pd.DataFrame(X).add_prefix("x"), {}
    if cause == "groups":
        X, given = X + rng(0).normal(0, 0.01, X.shape), {"groups": np.arange(2000) // 20}
    else:
        y = y[::20].repeat(20)
    model = TreeRegressor().fit(X, y, **given)
    fooled = TreeRegressor(robust=False).fit(X, y)
    assert fooled.candidates(0, X, y)["p_value"].min() < 1e-8
    assert model.candidates(0, X, y, **given)["p_value"].min() > 0.01
    edited = model.split(0, "x0", X, y, **given)
    assert edited.tree_.root.p_value > 0.01
    assert edited.grow(0, X, y, **given).get_n_leaves() == 2
    nodes = edited.refit(X, y, **given).tree_.nodes
    assert nodes.effective_rows[0] / nodes.design_effect[0] < len(y) / 5
    assert edited.stability(X, y, **given).n_rows == 1
    assert "useful" not in prunus.diagnose(model, X, y, **given).features["role"]


@pytest.mark.parametrize("n_copied", [0, 10, 40, 100, 1000])
def test_diagnose_and_the_fit_agree_on_what_is_a_copy(n_copied):
    X, y = random_table(0, 1000, ["continuous"] * 4, 0)
    X, y = X.iloc[np.r_[:1000, :n_copied]], y[np.r_[:1000, :n_copied]]
    model = TreeRegressor().fit(X, y)
    listed = model.adjustments(X, y).to_pandas().query("adjustment == 'copy'")
    assert listed["row"].tolist() == prunus.diagnose(model, X, y).copies["row"].tolist()
    assert n_copied < 100 or len(listed) == n_copied


@pytest.mark.parametrize("n_classes", [0, 3])
def test_links_depend_on_neither_order_nor_threads(n_classes):
    X, y = random_table(0, 1200, KINDS, n_classes, missing=0.1)
    rows = np.arange(1200).repeat(rng(0).integers(1, 4, 1200))
    X, y = X.iloc[rows].assign(amount=rng(1).random(len(rows)).round(1)), y[rows]
    make, order = TreeClassifier if n_classes else TreeRegressor, rng(2).permutation(len(y))
    model = make().fit(X, y)
    assert "copies" in str(model)
    assert_same_tree(make(n_jobs=2, random_state=5).fit(X.iloc[order], y[order]), model)
    turned = X.iloc[:, ::-1]
    np.testing.assert_allclose(make().fit(turned, y).score(turned, y), model.score(X, y))
