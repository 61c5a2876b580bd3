"""Text is parsed where its meaning is certain, and warned about where it is not."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import prunus
from prunus._data import learn_features, read_features

pytestmark = pytest.mark.filterwarnings("error")

TIMES = pd.Series(pd.date_range("2016-01-01", periods=200, freq="31h"))
AMOUNTS = np.random.default_rng(0).choice(np.arange(10_000, 99_999), 200, replace=False)


def learn(values, *args):
    features = learn_features(pd.DataFrame({"a": values}), *args)
    return features.schema, features.column(0)


def read(values, schema):
    return read_features(pd.DataFrame({"a": values}), schema, [0]).column(0)


@pytest.mark.parametrize(
    ("parsed", "form"),
    [
        (TIMES.dt.normalize(), "%Y-%m-%d"),
        (TIMES, "%Y-%m-%d %H:%M"),
        (TIMES + pd.Timedelta("1us"), "%Y-%m-%dT%H:%M:%S.%f"),
        (TIMES.dt.tz_localize("UTC"), "%Y-%m-%dT%H:%M:%SZ"),
        (TIMES.dt.tz_localize("+05:30"), "%Y-%m-%d %H:%M:%S%z"),
        (TIMES.dt.time, "%H:%M:%S"),
    ],
)
def test_iso_text_is_the_parsed_column(parsed, form):
    text = ["", None, *(value.strftime(form) for value in parsed)]
    schema, expected = learn([None, None, *parsed])
    learnt, values = learn(text)
    assert learnt == schema
    assert_array_equal(values, expected)
    assert_array_equal(read(text, schema), expected)
    assert_array_equal(read(pd.Categorical(text)[5:6], schema), expected[5:6])
    assert_array_equal(learn_features(pl.DataFrame({"a": text})).column(0), expected)


def test_a_saved_tree_of_iso_text_takes_later_days(tmp_path):
    X = pd.DataFrame({"day": TIMES.dt.strftime("%Y-%m-%d"), "at": "10:00"})
    model = prunus.TreeClassifier().fit(X, np.arange(200) > 150)
    model.save(tmp_path / "model.json")
    loaded = prunus.load(tmp_path / "model.json")
    assert loaded.tree_.schema == model.tree_.schema
    assert loaded.predict([{"day": "2030-01-01", "at": "10:00"}]).tolist() == [True]


def test_declared_categories_are_not_parsed():
    days = ["2020-01-01", "2020-01-02"]
    for schema, _ in (learn(days, ["a"]), learn(pd.Categorical(days))):
        assert schema.columns[0].levels == tuple(days)


@pytest.mark.parametrize(
    ("fitted_on", "text"),
    [
        ([True, False], ["true", "False"]),
        (pd.to_timedelta(["1D", "-1s", "90min"]), ["1 days", "-1 days +23:59:59", "1:30:00"]),
        (pd.to_timedelta(["1D", "-1.5s"]), ["P1DT0H0M0S", "-PT1.5S"]),
        (pd.PeriodIndex(["2020-02"], freq="M"), ["2020-02"]),
    ],
)
def test_text_is_read_as_what_the_column_held_in_training(fitted_on, text):
    schema, expected = learn(fitted_on)
    assert_array_equal(read(text, schema), expected)


@pytest.mark.parametrize(
    ("fitted_on", "text", "message"),
    [
        (TIMES, ["2016-01-01", "03/04/2016"], "'03/04/2016'"),
        (TIMES, ["2016-02-30"], "'2016-02-30'"),
        (TIMES, ["2016-01-01T00:00Z"], "time zone"),
        (TIMES, ["2016-01-01T00:00Z", "2016-01-01T00:00"], "time zone"),
        ([1.5], ["1,5"], "'1,5'"),
    ],
)
def test_text_that_cannot_be_read_so_is_refused_by_name(fitted_on, text, message):
    with pytest.raises(TypeError, match=f"'a'.*{message}"):
        read(text, learn(fitted_on)[0])


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d", "%Y/%m", "%d-%b-%y"),
        *("%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%b %Y", "%I:%M %p"),
    ],
)
def test_other_spellings_of_dates_give_a_warning(form):
    with pytest.warns(UserWarning, match="'a' looks like dates.*to_datetime"):
        learn(TIMES.dt.strftime(form))


@pytest.mark.parametrize("stray", ["unknown", "2016-02-30"])
def test_the_value_that_spoils_iso_dates_is_named(stray):
    with pytest.warns(UserWarning, match=f"'a' looks like dates.*first '{stray}'"):
        learn([*TIMES.dt.strftime("%Y-%m-%d"), stray])


@pytest.mark.parametrize(
    "text",
    [
        [str(x) for x in AMOUNTS],
        [f"${x:,}" for x in AMOUNTS],
        [f"{x / 1000:.1f}%" for x in AMOUNTS],
        [f"{x / 100:.2f}".replace(".", ",") for x in AMOUNTS],
        [f"{x:,} €".replace(",", ".") for x in AMOUNTS],
        ["1", "2.5", "0.5"],
        [f"{x % 60 + 40} kg" for x in AMOUNTS],
        [f"{x % 60 + 40}{'kg' if x % 3 else ' lbs'}" for x in AMOUNTS],
        [f"{x % 300 / 10 - 5:.1f} °C" for x in AMOUNTS],
        [f"{x:,} sq ft" for x in AMOUNTS],
        [f"{x % 90} km/h" for x in AMOUNTS] + ["unknown"],
        [f"{x % 200} m²" for x in AMOUNTS],
        [f"${x % 500 / 10}k" for x in AMOUNTS],
    ],
)
def test_amounts_give_a_warning(text):
    with pytest.warns(UserWarning, match="'a' looks like numbers.*Convert it"):
        learn(text)
    assert learn(text, ["a"])[0].columns[0].kind == "category"


@pytest.mark.parametrize("stray", ["n/a", "1,5"])
def test_the_value_that_spoils_numbers_is_named(stray):
    with pytest.warns(UserWarning, match=f"'a' looks like numbers.* first '{stray}'"):
        learn(["1.5", "-2e3", stray, "?", *map(str, range(50))])


@pytest.mark.parametrize(
    "text",
    [
        [str(x) for x in AMOUNTS[:50]] * 4,
        [f"{x:08}" for x in AMOUNTS],
        [f"PC {x}" if x % 4 == 0 else str(x) for x in AMOUNTS],
        [f"{x % 3}.{x % 7}.{x % 13}" for x in AMOUNTS],
        ["0", "1", "2", "3+"],
        ["10-19", "20-29", "30-39"],
        ["May", "June"],
        [f"{x % 30 + 1}{'ABCDEF'[x % 7 % 6]}" for x in AMOUNTS],
        [f"{x % 99} {['Oak', 'Elm', 'Ash', 'High'][x % 4]} St" for x in AMOUNTS],
        ["36 months", "60 months"],
    ],
    ids=[
        "postcodes",
        "ids",
        "tickets",
        "versions",
        "counts",
        "bands",
        "months",
        "seats",
        "streets",
        "terms",
    ],
)
def test_codes_and_words_give_no_warning(text):
    assert set(learn(text)[0].columns[0].levels) == set(text)


@pytest.mark.parametrize(
    ("labels", "stray"),
    [
        ([*np.arange(18.0, 80), "refused", "don't know"], "refused"),
        ([*map(str, range(18, 80)), "refused"], "refused"),
        ([f"{x} kg" for x in range(40, 90)], "40 kg"),
    ],
)
def test_a_category_of_numbers_and_words_gives_the_same_warning(labels, stray):
    column = pd.Categorical(np.array(labels * 3, object))
    with pytest.warns(UserWarning, match=f"'a' looks like numbers.* first '{stray}'"):
        learn(column)
    assert learn(column, ["a"])[0].columns[0].kind == "category"


@pytest.mark.parametrize("labels", [AMOUNTS, AMOUNTS / 7, (AMOUNTS / 7).astype(str), [1, 2, "no"]])
def test_a_category_of_bare_numbers_or_of_a_few_is_taken_as_declared(labels):
    assert len(learn(pd.Categorical(labels))[0].columns[0].levels) == len(labels)
