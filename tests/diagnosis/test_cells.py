import numpy as np
import pandas as pd
import pytest

from bench.diagnosis import checks

N = 1500


def flagged(**columns):
    X = pd.DataFrame(columns)
    y = pd.Series(np.random.default_rng(0).random(len(X)) < 0.5)
    return pd.DataFrame(checks.diagnose(X, y).cells)


def levels(counts):
    return np.repeat(list(counts), list(counts.values()))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize(
    "typo", ["Pirvate", "Privat", "Privaate", "Prixate", "private", "Private "]
)
def test_a_rare_misspelling_names_the_level_that_was_meant(typo):
    cells = flagged(work=levels({typo: 2, "Private": 300, "Public": 100, "Retired": 3}))
    assert cells[["row", "value"]].to_numpy().tolist() == [[0, typo], [1, typo]]
    assert "'Private'" in cells["reason"][0]


@pytest.mark.parametrize(
    "counts",
    [
        {"AA": 400, "UA": 400, "DL": 300, "AS": 5, "HA": 2},
        {"LAX": 500, "ORD": 500, "LEX": 1},
        {"level 1": 500, "level 2": 90, "level 12": 2, "level 7": 1},
        {"A": 500, "B": 300, "A+": 5, "B-": 3, "C": 2},
        {"gbr": 500, "usa": 500, "deu": 200, "bgr": 3},
        {"BRA": 500, "unknown": 300, "BAR": 3},
        {"aut": 500, "fra": 400, "aus": 4},
        {"fi": 500, "en": 400, "yue": 50, "fil": 2, "fr": 3},
        {"GasA": 900, "GasW": 9},
        {"Iran": 100, "Iraq": 60},
        {"cat": 200, "bat": 150, "rat": 180, "hat": 2},
        {f"N{i}UA": 1 + 20 * (i % 50 == 0) for i in range(600)},
    ],
    ids=lambda counts: next(iter(counts)),
)
def test_similar_codes_are_not_misspellings(counts):
    assert flagged(code=levels(counts)).empty


@pytest.mark.parametrize(
    "counts",
    [
        {"yse": 2, "yes": 300, "no": 300},
        {"GBR": 2, "gbr": 300, "usa": 300},
        {"gbrr": 2, "gbr": 300, "usa": 300},
        {"rde": 2, "red": 300, "green": 300, "blue": 300},
    ],
    ids=lambda counts: next(iter(counts)),
)
def test_short_levels_can_still_be_misspelt(counts):
    assert flagged(code=levels(counts))["row"].tolist() == [0, 1]


@pytest.mark.parametrize("code", [-999, -1, 999, 9999])
@pytest.mark.parametrize("count", [1, 300])
def test_a_sentinel_is_found_however_often_it_occurs(rng, code, count):
    age = rng.integers(18, 90, N)
    age[:count] = code
    cells = flagged(age=age)
    assert cells["row"].tolist() == list(range(count))
    assert "code for a missing value" in cells["reason"][0]


def test_a_sentinel_inside_the_range_is_found_by_its_pile(rng):
    balance = rng.normal(0, 2000, N).round(2)
    balance[:30] = -999
    assert flagged(balance=balance)["row"].tolist() == list(range(30))


@pytest.mark.parametrize("wrong", [1725.0, 1.725])
def test_a_slipped_decimal_point_is_put_back(rng, wrong):
    height = rng.normal(170, 9, N).round(1)
    height[5] = wrong
    (reason,) = flagged(height=height)["reason"]
    assert reason.endswith("if a decimal point slipped, it is 172.5")


def test_skewed_sparse_and_stepped_columns_are_left_alone(rng):
    cells = flagged(
        income=rng.lognormal(10, 1.2, N),
        gain=rng.lognormal(8, 0.7, N) * (rng.random(N) < 0.08),
        visits=rng.negative_binomial(0.5, 0.1, N),
        rare_flag=(rng.random(N) < 0.005).astype(int),
        mood=rng.choice([-1, 0, 1, 2], N, p=[0.02, 0.5, 0.4, 0.08]),
        score=rng.integers(0, 100, N),
        price=rng.choice([199, 299, 499, 799, 999], N),
        share=rng.random(N),
        two_humps=rng.normal(size=N) + 50 * (rng.random(N) < 0.3),
    )
    assert cells.empty


def test_far_values_that_another_column_explains_are_a_group_and_not_errors(rng):
    is_lorry = np.arange(N) < 30
    weight = rng.normal(1.4, 0.2, N) * np.where(is_lorry, 12, 1)
    assert flagged(kind=np.where(is_lorry, "lorry", "car"), weight=weight).empty
    assert len(flagged(kind=rng.choice(["red", "blue"], N), weight=weight)) == 30


def test_a_usual_value_in_the_wrong_row_blames_its_own_column_alone(rng):
    size = rng.uniform(10, 100, N)
    size[0] = 15
    sides = {name: size + rng.normal(0, 0.5, N) for name in ("length", "width", "height")}
    sides["width"][0] = 90
    cells = flagged(**sides)
    assert cells[["row", "feature", "value"]].to_numpy().tolist() == [[0, "width", 90]]
    assert "similar rows" in cells["reason"][0]


def test_a_placeholder_date_comes_back_as_a_date(rng):
    born = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D"))
    born[3] = pd.Timestamp("1900-01-01")
    assert flagged(born=born)["value"].tolist() == [pd.Timestamp("1900-01-01")]


@pytest.mark.parametrize(("count", "expected"), [(1, 1), (4, 0)])
def test_an_unusual_value_is_real_if_like_rows_share_it(rng, count, expected):
    carrier = rng.integers(10, size=N)
    seats = 50.0 * carrier + rng.integers(100, 110, N)
    seats[np.flatnonzero(carrier == 1)[:count]] = 520
    assert len(flagged(carrier=carrier.astype(str), seats=seats)) == expected
