"""A saved model comes back the same, and a damaged file never comes back."""

import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from random_trees import PLAIN, as_model, chain, random_rows, random_tree
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedStratifiedKFold

import prunus
from prunus import TreeClassifier, TreeRegressor
from prunus.pruning import CostComplexity

VERSION_1, VERSION_2, VERSION_3 = (Path(__file__).with_name(f"version_{n}.json") for n in (1, 2, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400), "email": [f"{i}@example.org" for i in range(400)]})
    return X, np.where(X["x"] + rng.normal(size=400) > 0, "yes", "no")


def reloaded(model, path):
    model.save(path)
    return prunus.load(path)


@pytest.mark.parametrize(
    "classes",
    [
        None,
        np.array(['R&D <"k">', "in\\out", "é"]),
        np.array(["1", "inf"], object),
        np.array([False, True]),
        np.array([1, 2**63 + 1], np.uint64),
        np.array([-1, 1], np.int8),
        np.array([0, 1], np.float32),
    ],
)
def test_a_loaded_model_predicts_bit_for_bit_with_the_same_types(path, classes):
    model, table = as_model(random_tree(80, classes=classes)), pa.table(random_rows(500))
    loaded = reloaded(model, path)
    assert type(loaded) is type(model)
    for method in ("apply", "predict", *(() if classes is None else ["predict_proba"])):
        before, after = getattr(model, method)(table), getattr(loaded, method)(table)
        np.testing.assert_array_equal(after, before, strict=True)
    assert (str(loaded), loaded.to_sql("t")) == (str(model), model.to_sql("t"))
    json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


@pytest.mark.parametrize("depth", [0, 1500])
def test_the_smallest_and_a_very_deep_tree_are_saved(path, depth):
    assert reloaded(as_model(chain(depth)), path).get_depth() == depth


def test_parameters_and_the_path_are_restored(path, customers):
    model = TreeClassifier(
        pruning=CostComplexity(se_rule=1, loss="log_loss"),
        cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=np.int64(4)),
        costs={"yes": 3.0, ("no", "yes"): 2.5},
        categorical_features=["email"],
    ).fit(*customers)
    loaded = reloaded(model, path)
    assert repr(loaded) == repr(model).replace("np.int64(4)", "4")
    pd.testing.assert_frame_equal(*(pd.DataFrame(m.pruning_path_) for m in (loaded, model)))
    assert loaded.predict(customers[0]).tolist() == model.predict(customers[0]).tolist()
    assert str(loaded.fit(*customers)) == str(model)


@pytest.mark.parametrize(
    "cv", [PredefinedSplit(np.arange(400) % 3), list(KFold(3).split(np.arange(400)))]
)
def test_folds_that_list_rows_are_left_out_and_must_be_given_again(path, customers, cv):
    loaded = reloaded(TreeClassifier(cv=cv).fit(*customers), path)
    assert loaded.cv == f"<unsaved {type(cv).__name__}>"
    assert reloaded(loaded, path).cv == loaded.cv
    with pytest.raises(ValueError, match="unsaved"):
        loaded.fit(*customers)


def test_a_generator_is_saved_as_no_seed(path, customers):
    model = TreeClassifier(random_state=np.random.RandomState(0)).fit(*customers)
    assert reloaded(model, path).random_state is None


def test_the_file_holds_no_pruned_node_and_no_label_of_an_ignored_column(path, customers):
    model = TreeClassifier().fit(*customers).prune(n_leaves=2)
    loaded = reloaded(model, path)
    assert "example.org" not in path.read_text(encoding="utf-8")
    assert len(json.loads(path.read_text(encoding="utf-8"))["nodes"]["rows"]) == 3
    assert loaded.apply(customers[0]).tolist() == model.apply(customers[0]).tolist()
    assert loaded.explain(customers[0].iloc[0])["node"][-1] == model.apply(customers[0])[0]


def test_a_loaded_model_never_reuses_a_node_number(path, customers):
    model = TreeClassifier(**PLAIN, max_depth=2).fit(customers[0][["x"]], customers[1])
    edited = reloaded(model.collapse(0), path).split(0, "x", *customers)
    assert set(edited.nodes()["node"]) & set(model.nodes()["node"]) == {0}


def test_the_file_holds_the_parameters_of_the_fit(path, customers):
    model = TreeClassifier().fit(*customers).set_params(criterion="gini", max_depth=1)
    loaded = reloaded(model, path)
    assert (loaded.criterion, loaded.max_depth) == ("entropy", None)
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_a_pickle_of_another_release_says_what_to_do(customers):
    content = pickle.dumps(TreeClassifier().fit(*customers))
    assert pickle.loads(content).get_n_leaves() > 1
    with pytest.raises(pickle.UnpicklingError, match=r"pickled by prunus 9\.9\.9.*save"):
        pickle.loads(content.replace(prunus.__version__.encode(), b"9.9.9"))
    with pytest.raises(pickle.UnpicklingError, match=r"pickled by prunus 0\.1\.0"):
        pickle.loads(b"cprunus.tree.schema\nOutcome\n.")


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("disk full")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        as_model(chain(1)).save(path)
    assert [file.read_text(encoding="utf-8") for file in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_saving_over_a_private_file_keeps_it_private(path):
    path.touch(0o600)
    as_model(chain(1)).save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("file", [VERSION_1, VERSION_2])
def test_a_file_of_each_version_loads(file):
    model = prunus.load(file)
    X = pd.DataFrame(
        {
            "town": ["b", "b", "a", "new", None],
            "day": pd.to_datetime(["2024-01-02", "2024-03-01", None, None, None]),
            "age": [1, 1, 20, 70, np.nan],
        }
    )
    assert model.predict(X).tolist() == ["good", "bad", "bad", "good", "good"]
    assert model.pruning.se_rule == 1


def test_a_version_3_file_loads_whole(path):
    model = prunus.load(VERSION_3)
    at = pd.to_datetime(["2025-07-01 00:30", "2025-07-01 10:00", "2025-07-01 10:00"], utc=True)
    predicted = model.predict(pd.DataFrame({"at": at, "host": ["a", "a", "c"]}))
    assert predicted == pytest.approx([76.53, 15.0, 30.13], abs=0.01)
    model.save(path)
    found = json.loads(path.read_bytes())
    assert set(found["nodes"].pop("design_effect")) == {1}
    assert found == json.loads(VERSION_3.read_bytes()) | {"version": 4}


def test_nothing_in_a_version_2_file_is_lost(path):
    prunus.load(VERSION_2).save(path)
    expected = json.loads(VERSION_2.read_bytes())
    found = json.loads(path.read_bytes())
    for name, before in expected.items():
        if name == "nodes":  # classes have none of these statistics
            unused = {key: before.pop(key) for key in ("variance", "deviance", "capped")}
            assert not np.any([*unused.values()])
        if isinstance(before, dict):
            assert before.items() <= found[name].items()
        else:
            assert found[name] == (4 if name == "version" else before)


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        (("version",), 99, "of version 99"),
        (("format",), "other", "format"),
        (("nodes", "right", 0), 99, "out of preorder"),
        (("nodes", "left", 1), 0, "out of preorder"),
        (("nodes", "feature", 0), 7, "column is out of range"),
        (("nodes", "feature", 0), -1, "one binary tree"),
        (("nodes", "feature", 0), 1.5, "Expected `int`.*feature"),
        (("nodes", "levels", 0), 50, "level is out of range"),
        (("nodes", "level_count", 0), 0, "does not add up"),
        (("nodes", "number", 1), 0, "same number"),
        (("nodes", "value", 0), 0.999, "add up to 1"),
        (("nodes", "rows"), [], "'rows' does not have"),
        (("nodes", "cut", 0), float("nan"), "strict JSON"),
        (("columns", 0, "kind"), "picture", "picture.*kind"),
        (("target", "dtype"), "int8", "invalid literal"),
        (("parameters", "pruning", "class"), "os.system", "neither a pruning method"),
        (("parameters", "criterion"), 3, "criterion"),
    ],
)
def test_damage_is_named(path, where, value, message):
    document = parent = json.loads(VERSION_1.read_text(encoding="utf-8"))
    for key in where[:-1]:
        parent = parent[key]
    parent[where[-1]] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"Cannot load .*{message}"):
        prunus.load(path)


def test_a_cut_off_file_and_other_files_are_refused(path):
    whole = VERSION_1.read_bytes().rstrip()
    others = [b"[]", b"\x80\x04K\x01.", b"[" * 100_000, b'{"format": 1, "format": 2}']
    for content in [*(whole[:end] for end in range(0, len(whole), 17)), *others]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="Cannot load"):
            prunus.load(path)


JUNK = [None, True, -1, 0, 1, 3, 2**31, 2**63, 10**400, -0.5, 1e308, "", "inf", "-inf", "date"]
JUNK += [[], [[]], {}, {"float": "nan"}, {"class": "KFold"}, {"pairs": [1]}, "category", "\ud800"]


def damage(document, rng):
    parent, key = document, rng.choice([*document, *["nodes"] * 8, "columns"])
    while isinstance(
        child := parent.get(key) if type(parent) is dict else parent[key], dict | list
    ):
        if not child or rng.random() < 0.1:
            break
        parent, key = child, rng.choice(list(child) if type(child) is dict else range(len(child)))
    if rng.random() < 0.1:
        del parent[key]
    else:
        parent[key] = rng.choice(JUNK)


def test_a_fuzzed_file_is_refused_or_gives_a_working_model(path):
    as_model(random_tree(25, seed=3)).save(path)
    original, table = path.read_text(encoding="utf-8"), pa.table(random_rows(30))
    rng, n_loaded = random.Random(0), 0
    for _ in range(n_trials := 15 * int(os.environ.get("PRUNUS_EXAMPLES", 40))):
        damage(document := json.loads(original), rng)
        path.write_text(json.dumps(document))
        try:
            model = prunus.load(path)
        except ValueError:
            continue
        n_loaded += 1
        assert len(model.to_text().splitlines()) >= len(model.nodes()["node"]) + 2
        assert model.prune(n_leaves=1).get_n_leaves() == 1
        if document["columns"] == json.loads(original)["columns"]:
            assert set(model.apply(table)) <= set(model.rules()["leaf"])
    assert 0 < n_loaded < n_trials / 2


def capped_model(kind):
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    y = rng.poisson(1 + 4 * (X > 0.5).sum(axis=1)).astype(float)
    if kind == "classes":
        return TreeClassifier(costs={True: 2}).fit(X, y > 4)
    y[0] = 9999 if kind == "squared_error" else 1
    return TreeRegressor(criterion=kind).fit(X, y)


@pytest.mark.parametrize("kind", ["classes", "squared_error", "poisson"])
@pytest.mark.parametrize(
    ("field", "value"),
    [("kept", 0), ("weight", 0), ("weight", 1e308), ("capped", 1e308), ("capped", -1e9)],
)
def test_a_figure_that_no_fit_could_give_is_refused_in_any_node(field, value, kind, path):
    model = reloaded(capped_model(kind), path)
    original = path.read_text(encoding="utf-8")
    assert model.get_n_leaves() > 2
    for position in range(len(model.tree_)):
        document = json.loads(original)
        lists = document["statistics"] if field == "capped" else document["nodes"]
        lists.setdefault(field, [0] * len(model.tree_))[position] = value
        path.write_text(json.dumps(document))
        with pytest.raises(ValueError, match=f"Cannot load .*({field}|statistics)"):
            prunus.load(path)


@pytest.mark.parametrize("name", ["costs", "class_weight"])
@pytest.mark.parametrize(
    "value", [3, "other", [1, 2], {"pairs": [[True, -1]]}, {"pairs": [[True, "a"]]}, {"pairs": [1]}]
)
def test_malformed_costs_and_class_weights_are_refused(name, value, path):
    capped_model("classes").save(path)
    document = json.loads(path.read_bytes())
    document["parameters"][name] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="Cannot load"):
        prunus.load(path)
