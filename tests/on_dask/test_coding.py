"""Numbers become codes that keep their order, whatever their range."""

import numpy as np
import pytest

from prunus._dask.sketches import MAX_VALUES, Sketch
from prunus._engine.distributed.blocks import count_edges_below

RNG = np.random.default_rng(0)
COLUMNS = {
    "normal": RNG.normal(size=30_000),
    "long tail": RNG.lognormal(0, 6, 30_000),
    "huge": RNG.uniform(-1, 1, 30_000) * 1.7e308,
    "tiny": RNG.integers(0, 9000, 30_000) * 5e-324,
    "large offset": 1_700_000_000 + RNG.integers(0, 5000, 30_000),
    "mostly zero": RNG.normal(size=30_000) * (RNG.random(30_000) < 0.05),
    "missing values and infinities": np.append(
        RNG.normal(size=30_000), [np.nan, np.inf, -np.inf] * 99
    ),
    "few": RNG.choice([-np.inf, -0.0, 0.0, 0.3, 0.1 + 0.2, np.inf, np.nan], 30_000),
    "constant": np.ones(30_000, np.float32),
}


def edges_of(column):
    rng = np.random.default_rng(0)
    parts = [Sketch.of(part, rng) for part in np.array_split(np.sort(column), 5)]
    return Sketch.merged(parts).edges("number")


@pytest.mark.parametrize("name", COLUMNS)
def test_a_code_counts_the_edges_below(name):
    edges = edges_of(COLUMNS[name])
    values = np.concatenate([COLUMNS[name], edges, np.nextafter(edges, np.inf)])
    codes = np.empty(len(values), np.int16)
    count_edges_below(values, edges, codes)
    assert len(edges) < MAX_VALUES
    assert (codes == np.where(np.isnan(values), -1, np.searchsorted(edges, values))).all()


@pytest.mark.parametrize("name", list(COLUMNS)[:-2])
def test_no_range_holds_many_distinct_values(name):
    distinct = np.unique(COLUMNS[name][np.isfinite(COLUMNS[name])])
    sizes = np.bincount(np.searchsorted(edges_of(COLUMNS[name]), distinct))
    assert sizes.max() < 0.01 * len(distinct)


def test_round_thresholds_are_among_the_candidates():
    assert {0, 0.3, -1.5, 2} <= set(edges_of(COLUMNS["normal"]))


def test_a_sketch_of_few_values_counts_them_as_numpy_does():
    rng = np.random.default_rng(0)
    column = rng.choice([-np.inf, -1.5, -0.0, 0.0, 2.0, np.nan], 5000)
    sketch = Sketch.of(column, rng)
    values, rows = np.unique(column[~np.isnan(column)], return_counts=True)
    assert sketch.complete
    assert np.array_equal(sketch.values, values)
    assert np.array_equal(sketch.rows, rows)
