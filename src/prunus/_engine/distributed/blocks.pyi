from typing import Any

from numpy.typing import NDArray

def count_few_values(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None: ...
def count_edges_below(values: NDArray[Any], edges: NDArray[Any], codes: NDArray[Any]) -> None: ...
def take_rows(items: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]: ...
def divide_rows(
    codes: NDArray[Any], sides: NDArray[Any], rows: NDArray[Any], spare: NDArray[Any]
) -> int: ...

class NodeRows:
    extent: dict[str, float]
    total: NDArray[Any]
    def __init__(
        self,
        settings: Any,
        n_classes: int,
        scale: dict[str, float],
        mean: float,
        rows: NDArray[Any],
        targets: NDArray[Any],
        weights: NDArray[Any] | None,
    ) -> None: ...
    def powers(self) -> NDArray[Any]: ...

def build_histograms(
    nodes: list[NodeRows],
    columns: list[NDArray[Any]],
    first_bin: NDArray[Any],
    histograms: NDArray[Any],
) -> None: ...
