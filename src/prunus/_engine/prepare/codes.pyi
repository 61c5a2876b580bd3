from typing import Any

from numpy.typing import NDArray

from prunus._engine.prepare.presort import Presort

def find_codes(
    presort: Presort, targets: NDArray[Any], n_classes: int, weights: NDArray[Any] | None
) -> list[tuple[int, float, float, float]]: ...
