"""The list of cells, fixed before any tuning. Add to it freely, but drop nothing."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench import datasets
from bench.speed.tables import Real, Synthetic

HEADLINE = "1M × 20, depth 8"
CODED_FLIGHTS = "flights as numbers, depth 8"
DEFAULT_CONTINUOUS = "200k × 20"
K, M = 1_000, 1_000_000


@dataclass(frozen=True)
class Limits:
    """What every learner of a cell is held to."""

    depth: int | None = None
    min_leaf: int = 20
    leaves: int | None = None
    criterion: str = "entropy"

    @property
    def poisson(self) -> bool:
        return self.criterion == "poisson"


@dataclass(frozen=True)
class Cell:
    name: str
    table: Real | Synthetic
    limits: Limits = Limits()
    time_limit: float = 6  # Seconds for one fit by a peer.
    quick: bool = False
    grid: bool = False  # Whether a default fit is also compared with a grid search.

    @property
    def group(self) -> str:
        if isinstance(self.table, Real):
            return "real"
        return "continuous" if self.table.kind in ("continuous", "skewed") else "discrete"


FULL, DEPTH_4, DEPTH_8 = Limits(), Limits(depth=4), Limits(depth=8)
POISSON = Limits(depth=8, criterion="poisson")
MILLION = Cell(HEADLINE, Synthetic(M, 20), DEPTH_8, time_limit=60)


def _varied(name: str, limits: Limits = DEPTH_8, quick: bool = False, **table) -> Cell:
    """The 100,000 × 10 table with something changed."""
    depth = f"depth {limits.depth}" if limits.depth else "full"
    return Cell(f"100k × 10, {name}, {depth}", Synthetic(100 * K, 10, **table), limits, quick=quick)


SYNTHETIC = (
    Cell("1k × 20, full", Synthetic(K, 20), quick=True),
    Cell("10k × 20, full", Synthetic(10 * K, 20), quick=True),
    Cell("100k × 20, depth 8", Synthetic(100 * K, 20), DEPTH_8),
    Cell("100k × 20, full", Synthetic(100 * K, 20)),
    MILLION,
    Cell("500k × 5, full", Synthetic(500 * K, 5)),
    Cell("10M × 5, depth 4", Synthetic(10 * M, 5), DEPTH_4, time_limit=15),
    Cell("10k × 200, depth 8", Synthetic(10 * K, 200), DEPTH_8),
    Cell("2k × 2,000, depth 8", Synthetic(2 * K, 2 * K), DEPTH_8),
    Cell("100k × 10, 64 leaves", Synthetic(100 * K, 10), Limits(leaves=64)),
    Cell("20k × 10, one row a leaf", Synthetic(20 * K, 10), Limits(min_leaf=1)),
    _varied("2 classes", Limits(depth=2)),
    _varied("Gini", Limits(depth=8, criterion="gini")),
    _varied("7 classes", classes=7, quick=True),
    _varied("26 classes", FULL, classes=26),
    _varied("regression", classes=0, quick=True),
    _varied("regression", FULL, classes=0),
    _varied("few-valued", kind="few-valued"),
    _varied("few-valued regression", FULL, kind="few-valued", classes=0),
    Cell("100k × 50, binary, depth 8", Synthetic(100 * K, 50, kind="binary"), DEPTH_8),
    Cell("100k × 50, mostly zero, depth 8", Synthetic(100 * K, 50, kind="mostly-zero"), DEPTH_8),
    _varied("10 levels", FULL, kind="categorical"),
    _varied("100 levels, 7 classes", kind="categorical", levels=100, classes=7),
    _varied("1,000 levels, regression", kind="categorical", levels=K, classes=0),
    _varied("10,000 levels", kind="categorical", levels=10 * K),
    _varied("20% missing", missing=0.2),
    _varied("whole weights", weights="whole"),
    _varied("fractional weights", weights="fractional"),
    _varied("fractional weights, regression", weights="fractional", classes=0),
    _varied("Poisson", POISSON, classes=0, counts=True),
    _varied("Poisson, exposure", POISSON, classes=0, counts=True, weights="fractional"),
    _varied(
        "Poisson, exposure, few-valued",
        replace(POISSON, depth=None, min_leaf=200),
        classes=0,
        counts=True,
        weights="fractional",
        kind="few-valued",
    ),
    _varied("float64", dtype="float64"),
    _varied("float64 Fortran", dtype="float64", order="F"),
    _varied("Fortran", order="F"),
    _varied("pandas text", kind="text", levels=30, quick=True),
    _varied("Polars text", kind="text", levels=30, polars=True),
    _varied("Polars nulls", missing=0.1, dtype="float64", polars=True),
)

# Never tuned on: run these last, to see whether the gains carry over.
HELD_OUT = (
    Cell("3k × 40, regression, full", Synthetic(3 * K, 40, 0, dtype="float64", seed=1)),
    Cell("300k × 8, skewed, depth 6", Synthetic(300 * K, 8, kind="skewed", seed=2), Limits(6)),
    Cell(
        "50k × 30, 4 classes, missing, weights, depth 10",
        Synthetic(50 * K, 30, 4, missing=0.05, weights="fractional", seed=3),
        Limits(depth=10, min_leaf=5),
    ),
    Cell(
        "200k × 15, 100 values, depth 12",
        Synthetic(200 * K, 15, kind="few-valued", levels=100, order="F", seed=4),
        Limits(depth=12, min_leaf=50),
    ),
    Cell(
        "60k × 12, Polars text, nulls, regression, full",
        Synthetic(60 * K, 12, 0, kind="text", levels=300, missing=0.1, polars=True, seed=5),
    ),
    Cell("churn, full", Real("churn")),
    Cell("fertility, depth 8", Real("AER/Fertility/morekids"), DEPTH_8),  # Angrist and Evans 1998
    Cell("wages, full", Real("wages")),
)

THREADS = (
    MILLION,
    Cell("500k × 20, regression, full", Synthetic(500 * K, 20, classes=0)),
    Cell("2M × 20, few-valued, depth 8", Synthetic(2 * M, 20, kind="few-valued"), DEPTH_8),
    Cell("50k × 200, depth 8", Synthetic(50 * K, 200), DEPTH_8, quick=True),
    Cell("500k × 10, weights, depth 8", Synthetic(500 * K, 10, weights="fractional"), DEPTH_8),
    Cell("1M × 10, 100 levels, full", Synthetic(M, 10, kind="categorical", levels=100)),
)
THREADS_DEFAULT = (
    Cell(f"{DEFAULT_CONTINUOUS}, default fit", Synthetic(200 * K, 20)),
    Cell("500k × 20, weights, default fit", Synthetic(500 * K, 20, weights="fractional")),
)

# Each is measured as it is, with ten times the rows, and with ten times the columns.
SCALING = (
    Cell("100k × 20, depth 8", Synthetic(100 * K, 20), DEPTH_8, quick=True),
    Cell("100k × 20, regression, depth 8", Synthetic(100 * K, 20, classes=0), DEPTH_8),
    Cell("100k × 20, few-valued, depth 8", Synthetic(100 * K, 20, kind="few-valued"), DEPTH_8),
)


def plain_cells(folder: Path | None) -> list[Cell]:
    names = datasets.names(folder)
    real = [
        Cell(f"{name}, full", Real(name, folder), quick=name in ("credit", "yeast"))
        for name in names
    ]
    if "flights" in names:
        real.append(Cell("flights, depth 8", Real("flights", folder), DEPTH_8))
        real.append(
            Cell("flights in Polars, depth 8", Real("flights", folder, polars=True), DEPTH_8)
        )
        real.append(Cell(CODED_FLIGHTS, Real("flights", folder, coded=True), DEPTH_8))
    return [*SYNTHETIC, *real]


def default_cells(folder: Path | None) -> list[Cell]:
    """Every real set of 1,000 rows or more, as a raw frame."""
    rows = {name: len(frame) for name, frame in datasets.load_all(folder)}
    names = [name for name in rows if rows[name] >= K] + list(() if folder else datasets.UNSEEN)
    real = [
        Cell(
            name,
            Real(name, folder, raw=True),
            time_limit=12,
            quick=name in ("credit", "wine_white"),
            grid=4 * K <= rows.get(name, 0) <= 10 * K,
        )
        for name in names
    ]
    return [*real, Cell(DEFAULT_CONTINUOUS, Synthetic(200 * K, 20), time_limit=12)]


def predict_cells(folder: Path | None) -> list[Cell]:
    array, text = Synthetic(M, 20), Synthetic(200 * K, 10, kind="text", levels=30)
    nulls = Synthetic(M, 20, missing=0.1, dtype="float64", polars=True)
    cells = [
        Cell("1M × 20, depth 8", array, DEPTH_8),
        Cell("1M × 20, full", array),
        Cell("1M × 20, float64, depth 8", replace(array, dtype="float64"), DEPTH_8),
        Cell("1M × 20, regression, depth 8", replace(array, classes=0), DEPTH_8),
        Cell("100k × 20, 7 classes, depth 8", Synthetic(100 * K, 20, 7), DEPTH_8, quick=True),
        Cell("200k × 10, pandas text, depth 8", text, DEPTH_8, quick=True),
        Cell("200k × 10, Polars text, depth 8", replace(text, polars=True), DEPTH_8),
        Cell("1M × 20, Polars nulls, depth 8", nulls, DEPTH_8),
    ]
    if "flights" in datasets.names(folder):
        cells.append(Cell("flights, depth 8", Real("flights", folder), DEPTH_8))
    return cells
