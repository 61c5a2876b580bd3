from typing import Any

from numpy.typing import NDArray

from prunus._engine.prepare.presort import Presort

class Sample:
    count: int
    prior_array: NDArray[Any] | None
    def __init__(
        self,
        presort: Presort,
        settings: Any,
        n_classes: int,
        targets: NDArray[Any],
        weights: NDArray[Any] | None,
        subset: NDArray[Any] | None,
        x_log_x: NDArray[Any] | None,
    ) -> None: ...
