from typing import Any

from numpy.typing import NDArray

from prunus._engine.prepare.presort import Presort

def measure_likeness(
    presort: Presort, codes: NDArray[Any], sizes: NDArray[Any], shared: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]: ...
