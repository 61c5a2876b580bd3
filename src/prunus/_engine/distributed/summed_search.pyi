from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def cuts_between(low: NDArray[Any], high: NDArray[Any], kind: str) -> NDArray[Any]: ...

class SummedSearch:
    def __init__(
        self,
        settings: Any,
        n_classes: int,
        weighted: bool,
        kinds: Sequence[str],
        values: Sequence[NDArray[Any]],
    ) -> None: ...
    def scale_for(
        self, extent: dict[str, float], inherited: dict[str, float] | None = None
    ) -> dict[str, float]: ...
    def open(
        self,
        sums: Any,
        scale: dict[str, float],
        about: float,
        depth: int,
        inherited: tuple[int, float],
        value_range: tuple[float, float],
    ) -> None: ...
    def search(self, histogram: NDArray[Any] | None, priors: NDArray[Any] | None) -> bool: ...
    def priors(self) -> NDArray[Any] | None: ...
    def record(self, as_leaf: bool) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
    def gain(self) -> float: ...
    def handed_down(self) -> tuple[int, float]: ...
    def children(self) -> Sequence[tuple[int, float, tuple[float, float]]]: ...
