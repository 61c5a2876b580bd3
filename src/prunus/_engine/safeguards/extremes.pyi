from typing import Any

from numpy.typing import NDArray

class Tail:
    median: float
    def __init__(
        self, values: NDArray[Any], counts: NDArray[Any] | None, copies: float
    ) -> None: ...
    def gaps(self, level: float) -> list[tuple[float, float, float]]: ...
    def limits(
        self, low: float, high: float, most_dominant: float, least_deviations: float
    ) -> tuple[float, float] | None: ...
