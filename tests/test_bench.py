import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bench import protocol
from bench.accuracy.tuned_sklearn import pruned_losses
from bench.speed import ratios
from bench.speed.targets import Target
from bench.timing import TURNS, in_turns, median_time


@pytest.fixture(params=["classes", "numbers"])
def frame(request):
    rng = np.random.default_rng(0)
    target = rng.choice(list("abc"), 500) if request.param == "classes" else rng.normal(size=500)
    return pd.DataFrame(
        {"id": np.arange(500.0), "text": rng.choice(list("xy"), 500), "target": target}
    )


@pytest.mark.parametrize("condition", protocol.CONDITIONS)
def test_every_row_is_tested_once_and_unchanged(frame, condition):
    tested = [fold.X_test.assign(target=fold.y_test) for fold in protocol.folds(frame, condition)]
    restored = pd.concat(tested).sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(restored[frame.columns], frame)


def test_no_test_row_is_trained_on(frame):
    for fold in protocol.folds(frame, "clean"):
        assert sorted([*fold.X_train["id"], *fold.X_test["id"]]) == list(frame["id"])


def test_label_noise_changes_exactly_a_fifth_of_the_training_targets(frame):
    pairs = zip(protocol.folds(frame, "clean"), protocol.folds(frame, "labels"), strict=True)
    assert [(clean.y_train != noisy.y_train).sum() for clean, noisy in pairs] == [80] * 5


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_scoring_all_alphas_at_once_equals_refitting_scikit_learn(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=600)
    y = (y > 0).astype(int) if estimator is DecisionTreeClassifier else y
    grown, alphas = estimator(random_state=0).fit(X[:400], y[:400]), np.geomspace(1e-4, 0.3, 12)
    refits = [clone(grown).set_params(ccp_alpha=alpha).fit(X[:400], y[:400]) for alpha in alphas]
    expected = [((model.predict(X[400:]) - y[400:]) ** 2).sum() for model in refits]
    found = pruned_losses(grown, alphas, X[400:], y[400:])
    assert found[0] == pytest.approx(expected)
    if estimator is DecisionTreeClassifier:
        shares = [model.predict_proba(X[400:])[:, 1] for model in refits]
        assert found[1] == pytest.approx([2 * ((p - y[400:]) ** 2).sum() for p in shares])


def test_the_first_call_is_never_timed():
    calls = []
    runs = median_time(lambda: calls.append(None))["runs"]
    assert len(calls) == runs + 1


def test_learners_alternate_and_a_slow_one_gets_a_single_turn():
    order = []
    turns = [lambda time=time: order.append(time) or time for time in (0.01, 5, 0.02)]
    assert in_turns(turns) == [0.01, 5, 0.02]
    assert order == [0.01, 5, 0.02] + [0.01, 0.02] * (TURNS - 1)


def test_a_speedup_is_against_the_fastest_peer_and_counts_a_stopped_one_at_its_limit():
    cell = {"section": "plain", "cell": "small"}
    rows = [
        cell | {"learner": "prunus", "status": "ok", "seconds": 0.5},
        cell | {"learner": "ydf", "status": "ok", "seconds": 2.0},
        cell | {"learner": "sklearn", "status": "stopped", "seconds": 15.0},
        cell | {"learner": "rpart", "status": "failed"},
    ]
    cells = ratios.by_cell(rows, "plain")
    assert ratios.speedup(cells) == {"small": 4}
    assert ratios.speedup(cells, "sklearn") == {"small": 30}


@pytest.mark.parametrize(
    ("rule", "figure", "verdict"),
    [
        ("each at least", "1", "MISSED"),
        ("each at most", "9", "MISSED"),
        ("geometric mean", "3", "met"),
    ],
)
def test_a_target_for_each_cell_is_judged_by_the_worst(rule, figure, verdict):
    row = Target("measure", {"a": 1, "b": 9}, 2, rule).row()
    assert (row["Figure"], row["Verdict"]) == (figure, verdict)
