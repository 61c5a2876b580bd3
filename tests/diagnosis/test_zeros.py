import numpy as np
import pandas as pd

from bench.diagnosis import checks

N = 600


def codes(rng, **columns):
    cells = pd.DataFrame(checks.diagnose(pd.DataFrame(columns), rng.random(N) < 0.5).cells)
    cells = cells.loc[["code for a missing value" in reason for reason in cells["reason"]]]
    return {name: sorted(rows) for name, rows in cells.groupby("feature")["row"]}


def with_zeros(values, count):
    return np.where(np.arange(N) < count, 0, values.round())


def test_zero_in_a_measurement_is_a_code(rng):
    pressure, age = with_zeros(rng.normal(72, 12, N), 30), with_zeros(rng.uniform(18, 90, N), 150)
    found = codes(rng, pressure=pressure, age=age[::-1])
    assert found == {"pressure": list(range(30)), "age": list(range(N - 150, N))}


def test_zero_in_a_count_or_an_amount_is_a_value(rng):
    assert not codes(
        rng,
        children=rng.poisson(3, N),
        visits=with_zeros(rng.poisson(9, N), 60),
        debt=with_zeros(rng.lognormal(7, 1, N), 100),
        loss=with_zeros(rng.normal(1900, 300, N), 500),
        balance=with_zeros(rng.normal(500, 400, N), 40),
    )


def test_zeros_that_another_column_explains_are_values(rng):
    area = with_zeros(rng.normal(480, 90, N), 40)
    assert not codes(rng, area=area, garage=np.where(area == 0, "none", "attached"))


def test_zeros_of_a_skewed_column_are_codes_if_they_come_with_clear_ones(rng):
    insulin = with_zeros(rng.lognormal(4.8, 0.7, N), 280)
    assert not codes(rng, insulin=insulin)
    pressure = with_zeros(rng.normal(72, 12, N), 30)
    assert codes(rng, insulin=insulin, pressure=pressure).keys() == {"insulin", "pressure"}
