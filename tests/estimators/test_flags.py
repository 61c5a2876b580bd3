"""Which value marks the event or the treated arm is read, or asked for, and never reversed."""

import warnings

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort
from experiments import experiment
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score

from prunus import SurvivalTree, TreeClassifier, UpliftTree, load

X, Y = cohort()
PEOPLE, BOUGHT, ARMS, _ = experiment(np.random.default_rng(0), 4000)
TREATED = ARMS["treatment"]


def flagged(name, yes, no):
    return pd.DataFrame({name: np.where(Y.event, yes, no), "time": Y.time})


@pytest.fixture(scope="module")
def hazards():
    return SurvivalTree().fit(X, Y).predict(X)


@pytest.fixture(scope="module")
def effects():
    return UpliftTree().fit(PEOPLE, BOUGHT, treatment=TREATED).predict(PEOPLE)


@pytest.mark.parametrize("name", ["CNSR", "alive", "isCensored", "still_active", "no_event"])
def test_a_flag_with_the_opposite_name_warns_until_the_event_is_given(name, hazards):
    y = flagged(name, 0, 1)
    with pytest.warns(UserWarning, match=f"'{name}' of y.*event="):
        SurvivalTree().fit(X, y)
    with warnings.catch_warnings(action="error"):
        model = SurvivalTree(event=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), hazards)
    assert f"{Y.event.sum()} events ({name} = 0;" in str(model).splitlines()[0]
    assert model.validate(X, y)["observed"].sum() == Y.event.sum()


@pytest.mark.parametrize(
    "pair", [("Yes", "No"), ("Y", "N"), ("Dead", "Alive"), ("died", "censored")]
)
def test_a_plain_pair_of_words_is_read(pair, hazards):
    y = flagged("status", *pair)[["time", "status"]]
    np.testing.assert_array_equal(SurvivalTree().fit(X, y).predict(X), hazards)


@pytest.mark.parametrize("pair", [("relapse", "well"), (2, 1), (1, 2)])
def test_any_other_pair_needs_the_event(pair, hazards, tmp_path):
    y = flagged("status", *pair)
    with pytest.raises(
        ValueError, match=f"'status' of y holds {min(pair)!r}, {max(pair)!r}.*event="
    ):
        SurvivalTree().fit(X, y)
    with pytest.raises(ValueError, match="event is 'other'"):
        SurvivalTree(event="other").fit(X, y)
    SurvivalTree(event=pair[0]).fit(X, y).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    np.testing.assert_array_equal(model.predict(X), hazards)
    assert model.validate(X[~Y.event], y[~Y.event])["observed"].sum() == 0
    with pytest.raises(ValueError, match="in training"):
        model.score(X, flagged("status", "p", "q"))


def test_a_third_status_is_censored_with_a_caution(hazards):
    y = flagged("status", 2, np.arange(len(Y)) % 2)
    with pytest.raises(ValueError, match=r"0, 1, 2.*event=.*Competing risks.*overstates"):
        SurvivalTree().fit(X, y)
    model = SurvivalTree(event=2).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), hazards)
    assert "overstates" in str(model)


def test_spellings_of_one_status_are_one(hazards):
    y = flagged("status", np.where(np.arange(len(Y)) % 2, "Dead", "dead "), "Alive")
    for event in (None, "Dead"):
        np.testing.assert_array_equal(SurvivalTree(event=event).fit(X, y).predict(X), hazards)


@pytest.mark.parametrize("event", [None, 1])
def test_new_rows_in_another_coding_are_refused(event):
    model = SurvivalTree(event=event).fit(X, flagged("status", 1, 0))
    with pytest.raises(ValueError, match="holds 1, 2, but held 0, 1 in training"):
        model.score(X, flagged("status", 2, 1))


def test_late_entry_is_refused_by_name():
    with pytest.raises(ValueError, match="Late entry"):
        SurvivalTree().fit(X, Y.assign(start=0))


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_rows_without_an_event_need_a_time(blank):
    with pytest.raises(ValueError, match=r"'time' of y.*last seen") as error:
        SurvivalTree().fit(X, Y.assign(time=Y.time.where(Y.event, blank)))
    assert "rop" not in str(error.value)


def test_a_column_that_tells_who_had_the_event_is_named():
    told = X.assign(cause=np.where(Y.event, "known", "none"))
    assert "One split on cause all but gives the target" in str(SurvivalTree().fit(told, Y))


def test_one_leaf_does_not_claim_that_crossing_curves_are_chance():
    shares = np.linspace(0.001, 0.999, 500)
    time = np.r_[-np.log(shares), 0.89 + shares / 2]  # early deaths and long lives, or neither
    model = SurvivalTree().fit(np.arange(1000)[:, None] // 500, np.c_[time < 9, time])
    assert model.get_n_leaves() == 1
    assert "chance" not in str(model)
    assert "curves that cross" in str(model)


@pytest.mark.parametrize("pair", [("campaign", "control"), ("Drug", "Placebo"), ("yes", "no")])
def test_arms_with_a_plain_control_are_read(pair, effects):
    arm = pd.Series(np.where(TREATED, *pair), name="arm")
    model = UpliftTree().fit(PEOPLE, BOUGHT, treatment=arm)
    np.testing.assert_array_equal(model.predict(PEOPLE), effects)
    assert f"({TREATED.sum():,} treated: arm = {pair[0]})" in str(model).splitlines()[0]


@pytest.mark.parametrize("pair", [("A", "B"), ("B", "A"), (1, 2)])
def test_other_arms_need_the_control(pair, effects, tmp_path):
    arm = np.where(TREATED, *pair)
    with pytest.raises(ValueError, match=f"{min(pair)!r}, {max(pair)!r}.*control="):
        UpliftTree().fit(PEOPLE, BOUGHT, treatment=arm)
    UpliftTree(control=pair[1]).fit(PEOPLE, BOUGHT, treatment=arm).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    np.testing.assert_array_equal(model.predict(PEOPLE), effects)
    assert model.score(PEOPLE, BOUGHT, treatment=arm) > 0
    with pytest.raises(ValueError, match="control is"):
        model.score(PEOPLE, BOUGHT, treatment=np.where(TREATED, "p", "q"))


def test_a_treatment_with_the_opposite_name_warns_until_the_control_is_given(effects):
    arm = pd.Series(~TREATED, name="is_control")
    with pytest.warns(UserWarning, match=r"'is_control'.*control="):
        UpliftTree().fit(PEOPLE, BOUGHT, treatment=arm)
    with warnings.catch_warnings(action="error"):
        model = UpliftTree(control=True).fit(PEOPLE, BOUGHT, treatment=arm)
    np.testing.assert_array_equal(model.predict(PEOPLE), effects)


def test_yes_is_positive_even_if_it_is_the_commoner():
    words, flags = np.where(BOUGHT, "no", "yes"), ~BOUGHT
    assert flags.mean() > 0.5
    found, expected = (UpliftTree().fit(PEOPLE, y, treatment=TREATED) for y in (words, flags))
    np.testing.assert_array_equal(found.predict(PEOPLE), expected.predict(PEOPLE))
    found, expected = (
        TreeClassifier(monotonic_cst={"visits": -1}).fit(PEOPLE, y) for y in (words, flags)
    )
    assert set(found.rules()["label"]) == {"yes"}
    np.testing.assert_array_equal(found.predict_proba(PEOPLE), expected.predict_proba(PEOPLE))


@pytest.mark.parametrize("call", ["validate", "score", "gains"])
def test_an_arm_without_weight_is_refused(call):
    model = UpliftTree().fit(PEOPLE, BOUGHT, treatment=TREATED)
    with pytest.raises(ValueError, match="only one arm"):
        getattr(model, call)(PEOPLE, BOUGHT, 1.0 * TREATED, treatment=TREATED)


def test_a_trial_of_five_rows_has_too_few():
    arm = [0, 1, 1, 0, 1]
    model = UpliftTree().fit(pd.DataFrame({"sex": arm}), [3.0, 1, 4, 1, 5], treatment=arm)
    assert "too few rows" in str(model)


def test_partial_dependence_is_the_mean_prediction():
    ages = PEOPLE.astype({"age": float})
    uplift = UpliftTree().fit(ages, BOUGHT, treatment=TREATED)
    for model, rows, name in (uplift, ages, "age"), (SurvivalTree().fit(X, Y), X, "a"):
        found = partial_dependence(model, rows, [name], grid_resolution=4)
        means = [model.predict(rows.assign(**{name: x})).mean() for x in found["grid_values"][0]]
        np.testing.assert_allclose(found["average"][0], means)
        assert np.ptp(means) > 0


def test_tools_that_do_not_pass_the_treatment_get_a_remedy_that_works():
    model = UpliftTree().fit(PEOPLE, BOUGHT, treatment=TREATED)
    with pytest.raises(ValueError, match=r"scoring=lambda model, X, y: model\.score"):
        permutation_importance(model, PEOPLE, BOUGHT)
    found = permutation_importance(
        model,
        PEOPLE,
        BOUGHT,
        scoring=lambda model, X, y: model.score(X, y, treatment=TREATED),
        random_state=0,
    )
    assert PEOPLE.columns[found.importances_mean.argmax()] == "age"
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        GridSearchCV(model, {"max_depth": [1, 2]}, cv=2).fit(PEOPLE, BOUGHT, treatment=TREATED)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(model, PEOPLE, BOUGHT, params=ARMS, cv=2)
    own = cross_val_score(model, PEOPLE, BOUGHT, params=ARMS, cv=2, scoring=lambda *_: 1.0)
    assert own.tolist() == [1, 1]


def test_a_flag_whose_new_name_means_the_opposite_gets_a_warning():
    died, censored = flagged("died", 1, 0), flagged("CNSR", 0, 1)
    for model, y in (
        (SurvivalTree().fit(X, died), censored),
        (SurvivalTree(event=0).fit(X, censored), died),
    ):
        with pytest.warns(UserWarning, match="suggests the opposite"):
            model.validate(X, y)
    uplift = UpliftTree().fit(PEOPLE, BOUGHT, treatment=pd.Series(TREATED, name="treated"))
    with pytest.warns(UserWarning, match="suggests the opposite"):
        uplift.refit(PEOPLE, BOUGHT, treatment=pd.Series(TREATED == 0, name="is_hold_out"))


def test_a_flag_that_is_renamed_or_unnamed_but_coded_alike_gets_none():
    coded, censored = flagged("status", 0, 1), flagged("CNSR", 0, 1)
    with warnings.catch_warnings(action="error"):
        assert SurvivalTree(event=0).fit(X, coded).validate(X, censored)
        assert SurvivalTree(event=0).fit(X, censored).validate(X, censored.to_numpy())


def test_another_treated_arm_than_in_training_is_refused():
    model = UpliftTree(control="none").fit(
        PEOPLE, BOUGHT, treatment=np.where(TREATED, "mail", "none")
    )
    with pytest.raises(ValueError, match="but held 'none', 'mail' in training"):
        model.refit(PEOPLE, BOUGHT, treatment=np.where(TREATED, "call", "none"))
