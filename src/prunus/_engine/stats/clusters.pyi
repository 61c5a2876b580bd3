from typing import Any

from numpy.typing import NDArray

def measure_clusters(
    clusters: NDArray[Any], n_clusters: int, target: Any, frequency: bool
) -> tuple[float, float]: ...
