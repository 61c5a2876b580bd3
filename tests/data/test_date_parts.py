"""Splits on the hour, weekday and month of a date, and periods that are held as text."""

import json
import os
import shutil
import subprocess
import sys
import time
import warnings
from datetime import UTC, datetime, timedelta, timezone
from importlib.resources import files
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz
from random_trees import PLAIN
from scipy import stats

import prunus
from prunus import TreeClassifier, TreeRegressor
from prunus._data import learn_features
from prunus.pruning import Significance
from prunus.tree.zones import find_zone

EFFECTS = {
    "hour of at from 02:00 to 04:00": lambda t: t.hour.isin([2, 3]),
    "hour of at from 22:00 to 03:00": lambda t: t.hour.isin([22, 23, 0, 1, 2]),
    "hour of at from 20:00 to 24:00": lambda t: t.hour >= 20,
    "weekday of at = Sunday": lambda t: t.day_of_week == 6,
    "weekday of at in {Saturday, Sunday}": lambda t: t.day_of_week >= 5,
    "month of at = December": lambda t: t.month == 12,
}
NIGHT = EFFECTS["hour of at from 22:00 to 03:00"]


def jobs(effect, n_rows=6000, start="2021-01-01", days=1095, zone=None, seed=0):
    """Failures at 25% where the effect holds, and at 2% elsewhere."""
    rng = np.random.default_rng(seed)
    at = pd.Timestamp(start, tz=zone) + pd.to_timedelta(
        rng.integers(days * 86400, size=n_rows), "s"
    )
    X = pd.DataFrame({"size": rng.normal(size=n_rows), "at": at})
    return X, rng.random(n_rows) < np.where(effect(at), 0.25, 0.02)


def parts_of(values):
    model = TreeRegressor().fit(pd.DataFrame({"x": values}), np.zeros(len(values)))
    return [column.part for column in model.tree_.schema.columns[1:]]


@pytest.mark.parametrize("rule", EFFECTS)
def test_an_effect_that_comes_round_gets_one_rule_that_holds_later(rule):
    model = TreeClassifier(pruning=Significance(0.01)).fit(*jobs(EFFECTS[rule], 20_000))
    assert model.get_n_leaves() == 2
    assert rule in list(model.rules()["rule"])
    later, _ = jobs(EFFECTS[rule], start="2031-01-01")
    risky = model.predict_proba(later)[:, 1] > 0.1
    assert (risky == EFFECTS[rule](pd.DatetimeIndex(later["at"]))).all()


@pytest.mark.parametrize(
    "zone", [None, "America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "-03:30"]
)
def test_parts_are_those_that_python_gives(zone):
    seconds = np.random.default_rng(0).integers(-3e9, 5e9, 3000)
    times = pd.DatetimeIndex([*seconds.astype("datetime64[s]"), pd.NaT])
    times = times.tz_localize("UTC").tz_convert(zone) if zone else times
    features = learn_features(pd.DataFrame({"x": times})).with_parts([0])
    # pandas 2 would use pytz, which knows no change of the clocks after 2037.
    clock = find_zone(zone) if "/" in (zone or "") else times.tz or UTC
    local = [datetime.fromtimestamp(second, clock) for second in seconds.tolist()]
    expected = [(t.hour, t.weekday(), t.month - 1) for t in local]
    assert list(zip(*map(features.column, (1, 2, 3)), strict=True)) == [*expected, (-1, -1, -1)]


@pytest.mark.parametrize(
    "zone", ["Europe/Paris", "dateutil/Europe/Paris", timezone(timedelta(hours=5.5))], ids=str
)
@pytest.mark.parametrize("library", [pd.DataFrame, pa.table])
def test_hours_stay_local_to_the_zone_of_training(zone, library):
    if "dateutil" in str(zone):
        pytest.importorskip("pandas", "3")  # before that it cannot read the zones of dateutil 4
    X, _ = jobs(NIGHT, 2000, zone=zone)
    y = NIGHT(pd.DatetimeIndex(X["at"]))
    model = TreeClassifier().fit(library(X), y)
    name = "Europe/Paris" if isinstance(zone, str) else "+05:30"
    assert model.rules()["rule"][1] == f"hour of at ({name}) from 22:00 to 03:00"
    elsewhere = X.assign(at=X["at"].dt.tz_convert("Asia/Tokyo"))
    for rows in elsewhere, pl.from_pandas(elsewhere), elsewhere.astype({"at": str}):
        assert (model.predict(rows) == y).all()


def test_the_rules_of_a_zone_come_from_tzdata_and_not_from_the_system(tmp_path):
    (tmp_path / "Asia").mkdir()
    shutil.copy(files("tzdata") / "zoneinfo" / "Asia" / "Dhaka", tmp_path / "Asia" / "Almaty")
    code = (
        "import numpy as np; from prunus.tree.zones import local_hours;"
        "print(local_hours(np.array([20_000 * 86_400e6]), 'Asia/Almaty')[0] % 24)"
    )
    # A system that has not heard that Almaty went from UTC+6 to UTC+5 in 2024.
    older = os.environ | {"PYTHONTZPATH": str(tmp_path)}
    assert float(subprocess.check_output([sys.executable, "-c", code], env=older)) == 5


def test_a_zone_without_a_name_is_refused_in_a_fit_and_read_at_prediction():
    X, _ = jobs(NIGHT, 2000, zone="Europe/Paris")
    y = NIGHT(pd.DatetimeIndex(X["at"]))
    zone = tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3")  # like tzlocal() in Paris, it has only rules
    times = [at.astimezone(zone) for at in pd.DatetimeIndex(X["at"]).to_pydatetime()]
    local = X.assign(at=pd.Series(times, dtype=object))
    with pytest.raises(ValueError, match=r"zone of column 'at' has no name.*tz_convert"):
        TreeClassifier().fit(local, y)
    assert (TreeClassifier().fit(X, y).predict(local) == y).all()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change a process's zone.")
def test_the_local_zone_is_not_taken_for_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        X, _ = jobs(NIGHT, 2000, zone="UTC")
        local = X.assign(at=X["at"].dt.tz_convert(tz.tzlocal()))
        y = NIGHT(pd.DatetimeIndex(local["at"]))
    time.tzset()
    with pytest.raises(ValueError, match="zone of column 'at' has no name"):
        TreeClassifier().fit(local, y)
    named = local.assign(at=local["at"].dt.tz_convert("Europe/Paris"))
    rule = TreeClassifier().fit(named, y).rules()["rule"][1]
    assert rule == "hour of at (Europe/Paris) from 22:00 to 03:00"


@pytest.mark.parametrize(
    ("values", "parts"),
    [
        (pd.date_range("2021-01-01", "2021-01-01 23:59", freq="min"), []),
        (pd.date_range("2021-01-01", "2021-01-07 23:00", freq="h"), ["hour"]),
        (pd.date_range("2021-01-15", "2022-01-14", freq="7h"), ["hour", "weekday"]),
        (pd.date_range("2021-01-01", "2021-12-31").insert(0, "1900-01-01"), ["weekday"]),
        (pd.date_range("2021-01-01", "2022-02-01"), ["weekday", "month"]),
        (pd.date_range("2021-01-01 09:00", periods=200, freq="7D"), ["month"]),
        (pd.date_range("2021-01-01", periods=60, freq="ME"), ["month"]),
        (pd.period_range("2021-01", periods=60, freq="M"), ["month"]),
        (pd.period_range("2021-01", periods=60, freq="Q").astype(str), []),
    ],
)
def test_only_parts_that_repeat_are_offered(values, parts):
    assert parts_of(values) == parts


@pytest.mark.parametrize("seed", range(12))
def test_the_best_range_of_hours_is_found_and_pays_for_all_ranges(seed):
    rng = np.random.default_rng(seed)
    hours = rng.choice(rng.permutation(24)[: rng.integers(2, 25)], 400).astype(float)
    hours[rng.random(400) < 0.1 * (seed % 2)] = np.nan
    y = rng.random(400) < 0.3 + 0.25 * np.nan_to_num(np.sin(hours / 3.8 + seed), nan=seed % 3 - 1)
    days = 7 * rng.integers(20, size=400)  # one weekday, and no month twice
    X = pd.DataFrame({"x": pd.Timestamp("2021") + pd.to_timedelta(24 * days + hours, "h")})
    sides = {
        tuple(side != side[0])
        for first, last in [(0, 0), *permutations(range(24), 2)]
        for missing in (False, True)
        for side in [np.where(np.isnan(hours), missing, (hours - first) % 24 < (last - first) % 24)]
        if 0 < side.sum() < 400
    }
    tables = (stats.contingency.crosstab(side, y).count for side in sides)
    best = max(stats.chi2_contingency(t, False, "log-likelihood").statistic for t in tables)
    model = TreeClassifier(pruning=None, max_depth=1, min_samples_leaf=1, robust=False).fit(X, y)
    nodes = model.nodes()
    assert nodes["statistic"][0] == pytest.approx(best)
    n_levels = len(np.unique(hours))
    p_value = min(len(sides) * stats.chi2.sf(best, 1), stats.chi2.sf(best, n_levels - 1))
    assert nodes["p_value"][0] == pytest.approx(2 * p_value)  # of the date and its hour
    assert all(condition.count("from") <= 1 for condition in nodes["condition"])


def test_rules_merge_ranges_and_say_where_missing_times_go():
    at = pd.date_range("2021", periods=24 * 6, freq="h")
    X = pd.DataFrame({"at": at})
    model = TreeRegressor(**PLAIN).fit(X, 9 * at.hour.isin(range(8, 18)) + (at.hour == 12))
    assert set(model.rules()["rule"]) == {
        "hour of at from 18:00 to 08:00",
        "hour of at from 08:00 to 12:00 or from 13:00 to 18:00",
        "hour of at from 12:00 to 13:00",
    }
    step = model.explain({"at": None})
    assert (step["condition"][1], step["flag"][1]) == (
        "hour of at from 18:00 to 08:00 or missing",
        "missing",
    )
    assert "unseen" not in str(model) + model.to_text(show_missing=True)


def test_the_credit_goes_to_the_original_column(tmp_path):
    X, y = jobs(lambda t: NIGHT(t) & (t.day_of_week >= 4))
    model = TreeClassifier().fit(X, y)
    assert len(model.tree_.used_features) > 1
    assert (model.n_features_in_, list(model.feature_names_in_)) == (2, ["size", "at"])
    assert model.feature_importances_[1] > 0.9
    assert model.shap_values(X).shape == (len(X), 2, 2)
    assert list(model.candidates(0, X, y)["feature"]) == ["at", "size"]
    assert model.candidates(0, X, y)["condition"][0] == model.nodes()["condition"][1]
    stability = model.stability(X, y, 10)
    assert (stability["feature"][0], stability["share"][0]) == ("at", 1)
    model.report(tmp_path / "report.html")
    assert "2 columns" in (tmp_path / "report.html").read_text()


def test_a_date_and_its_parts_are_one_player_in_shap_values():
    X, _ = jobs(NIGHT, 300)
    at = pd.DatetimeIndex(X["at"])
    y = (NIGHT(at) + 2.0 * (at.day_of_week > 3) + (at.year > 2021)) * (1 + (X["size"] > 0))
    model = TreeRegressor(**PLAIN, smoothing=0).fit(X, y)
    visits = model.decision_path(X).toarray()

    def expected(node, known):
        """With the other column averaged out. Rows take their own way wherever they would be."""
        if node.is_leaf:
            return np.full(len(X), node.prediction)
        left, right = (expected(child, known) for child in node.children)
        share = node.children[0].rows / node.rows
        if node.feature == known:
            other = "size" if known == "at" else "at"
            there = X.assign(**{other: X[other][visits[:, node.number].argmax()]})
            share = model.decision_path(there).toarray()[:, node.children[0].number]
        return share * left + (1 - share) * right

    root = model.tree_.root
    of_date = (expected(root, "at") - y.mean() + model.predict(X) - expected(root, "size")) / 2
    np.testing.assert_allclose(model.shap_values(X)[:, 1], of_date, atol=1e-9)


def test_diagnose_calls_the_date_useful_and_its_season_no_drift():
    for effect in NIGHT, EFFECTS["month of at = December"]:
        X, y = jobs(effect, 3000)
        diagnosis = prunus.diagnose(TreeClassifier().fit(X, y), X, y, time="at")
        features = diagnosis.features
        assert (list(features["feature"]), features["role"][0]) == (["at", "size"], "useful")
        assert diagnosis.drift.n_rows == 0


@pytest.mark.parametrize(
    ("at", "condition"),
    [
        (None, "hour of at from 22:00 to 03:00"),
        ([23, 0], "hour of at from 23:00 to 01:00"),
        (range(2, 4), "hour of at from 02:00 to 04:00"),
        ("Sunday", "weekday of at = Sunday"),
        (["June", "July"], "month of at in {June, July}"),
        ("2022-01-01", "at > 2022-01-01 00:00"),
    ],
)
def test_a_forced_split_may_be_on_a_part(at, condition):
    X, y = jobs(NIGHT)
    edited = TreeClassifier().fit(X, y).split(0, "at", X, y, at=at)
    assert edited.nodes()["condition"][2] == condition
    assert "from 22:00 to " in edited.grow(0, X, y).to_text()


@pytest.mark.parametrize("at", [24, "sunday", [2, "Sunday"]])
def test_a_forced_split_on_what_is_no_hour_or_day_is_refused(at):
    X, y = jobs(NIGHT, 500)
    with pytest.raises(ValueError, match=r"not a level of column '(hour|weekday) of at'"):
        TreeClassifier().fit(X, y).split(0, "at", X, y, at=at)


@pytest.mark.parametrize("settings", [{"date_parts": False}, {"monotonic_cst": {"at": 1}}])
def test_parts_can_be_ruled_out(settings):
    X, y = jobs(NIGHT)
    model = TreeClassifier(**settings, pruning=None, significance=None, max_depth=3).fit(X, y)
    assert " of at" not in model.to_text()
    with pytest.raises(ValueError, match="did not offer the weekday of column 'at'"):
        model.split(0, "at", X, y, at="Sunday")


def test_a_constraint_on_another_column_leaves_the_parts():
    X, y = jobs(NIGHT)
    model = TreeClassifier(monotonic_cst=[1, 0]).fit(X, y)
    assert "hour of at" in model.to_text()
    with pytest.raises(ValueError, match=r"constrains column 'at'.*hour"):
        model.set_params(monotonic_cst=[0, 1]).grow(0, X, y)


@pytest.mark.parametrize("settings", [{"max_leaf_nodes": 6, "optimize": True}, {"lookahead": 1}])
def test_wider_searches_keep_to_ranges(settings):
    X, y = jobs(lambda t: NIGHT(t) ^ (t.day_of_week > 3), 1500)
    model = TreeClassifier(**settings).fit(X, y)
    assert "22:00 to 03:00" in model.to_text()
    hours = [set(x) for x in model.nodes()["levels"] if x and isinstance(x[0], int)]
    assert all(sum((hour + 1) % 24 not in arc for hour in arc) == 1 for arc in hours)


def test_copies_that_differ_in_their_timestamp_are_still_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)).repeat(3, axis=0)).add_prefix("x")
    X["at"] = pd.date_range("2020", periods=900, freq="31h")
    model = TreeRegressor().fit(X, rng.normal(size=300).repeat(3))
    assert "are copies" in str(model)


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_model_loads_without_parts(version):
    path = Path(__file__).parents[1] / "export" / f"version_{version}.json"
    assert prunus.load(path).date_parts is False


@pytest.mark.parametrize(
    ("position", "change"),
    [
        (0, {"parts": ["hour"]}),
        (0, {"period": "month"}),
        (1, {"parts": []}),
        (1, {"parts": ["hour", "hour"]}),
        (1, {"parts": ["year"]}),
        (1, {"time_zone": "Mars/Olympus"}),
        (1, {"time_zone": "../x"}),
    ],
)
def test_a_file_with_impossible_parts_is_refused(position, change, tmp_path):
    path = tmp_path / "model.json"
    TreeClassifier().fit(*jobs(NIGHT)).save(path)
    document = json.loads(path.read_text())
    document["columns"][position] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="Cannot load"):
        prunus.load(path)


@pytest.mark.parametrize(
    ("periods", "later", "cut"),
    [
        (["2023-10", "2023-11", "2023-12", "2024-01"], "2024-02", "2023-11"),
        (["2023Q2", "2023Q3", "2023Q4", "2024Q1"], "2024Q2", "2023-Q3"),
        (["2023-Q3", "2023-Q4", "2024-Q1", "2024-Q2"], "2024 Q3", "2023-Q4"),
        (["2020-W52", "2020-W53", "2021-W01", "2021-W02"], "2021-W03", "2020-W53"),
    ],
)
def test_periods_held_as_text_are_in_order(periods, later, cut):
    X = pd.DataFrame({"x": [*periods * 10, ""]})
    with warnings.catch_warnings(action="error"):
        model = TreeClassifier(**PLAIN).fit(X, [0, 0, 1, 1] * 10 + [0])
        assert model.predict(pd.DataFrame({"x": [later]})).tolist() == [1]
    assert list(model.rules()["rule"]) == [f"x <= {cut} or missing", f"x > {cut}"]
    forced = model.split(0, "x", X, model.predict(X), at=periods[1])
    assert forced.nodes()["condition"][2] == f"x > {cut}"


def test_diagnose_takes_periods_as_the_time():
    X, y = jobs(lambda t: t.year > 2022, 2000)
    quarters = X["at"].dt.to_period("Q").astype(str)
    model = TreeClassifier().fit(X[["size"]], y)
    assert prunus.diagnose(model, X[["size"]], y, time=quarters).drift["changed_at"][0] == "2023Q1"


def test_a_date_belongs_to_its_period():
    model = TreeClassifier(**PLAIN).fit(pd.DataFrame({"x": ["2023-07", "2023-08"]}), [0, 1])
    days = pd.DataFrame({"x": pd.to_datetime(["2023-07-31", "2023-08-01", None])})
    assert model.predict(days)[:2].tolist() == [0, 1]


@pytest.mark.parametrize("stray", ["2023-13", "2021-W53", "n/a"])
def test_a_stray_value_among_periods_is_named(stray):
    X = pd.DataFrame({"x": [f"2023-{month:02}" for month in range(1, 13)] + [stray]})
    with pytest.warns(UserWarning, match=f"looks like dates.*{stray}"):
        TreeRegressor().fit(X, np.arange(13))
