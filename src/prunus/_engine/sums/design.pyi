from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Cells = NDArray[np.int32]

def divide_cells(
    cells: Cells, n_cells: int, rows: NDArray[Any], goes_right: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def combine(
    cells: Cells, by_cell: Floats, slopes: Floats, by_slope: Floats, out: Floats
) -> None: ...
def respond(
    score: Floats,
    y: Floats,
    w: Floats,
    is_logistic: bool,
    power: float,
    gradient: Floats,
    curvature: Floats,
) -> None: ...
def cross(
    cells: Cells,
    n_cells: int,
    slopes: Floats,
    weights: Floats,
    others: Floats,
    is_symmetric: bool = ...,
) -> tuple[Floats, Floats, Floats]: ...
def add_slope(
    values: Any,
    column: int,
    start: float,
    stop: float,
    is_log: bool,
    centre: float,
    effect: float,
    out: Floats,
) -> None: ...
