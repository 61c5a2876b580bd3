from typing import Any

from numpy.typing import NDArray

def restore_excess(
    nodes: Any,
    cases: Any,
    winsorised: NDArray[Any],
    kept: NDArray[Any],
    frequency: bool,
    in_proportion: bool,
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
