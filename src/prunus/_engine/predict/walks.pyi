from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

def link(is_leaf: _Array) -> tuple[_Array, _Array, _Array, _Array]: ...
def sum_upward(parent: _Array, amounts: _Array) -> _Array: ...
def sum_by_step(first: _Array, last: _Array, amounts: _Array, n_steps: int) -> _Array: ...
def sum_powers(
    parent: _Array, mean: _Array, leaves: _Array, y: _Array, weights: _Array | None, unit: float
) -> _Array: ...
def unit_deviances(ratios: _Array, power: float) -> _Array: ...
def sum_deviances(
    n_nodes: int,
    leaves: _Array,
    y: _Array,
    weights: _Array | None,
    unit: float,
    power: float,
    counted: bool,
) -> _Array: ...
