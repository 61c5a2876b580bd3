from typing import Any

from numpy.typing import NDArray

from prunus._engine.prepare.sample import Sample

class Halver:
    def __init__(self, sample: Sample) -> None: ...
    def search(
        self, sides: NDArray[Any], weights: NDArray[Any] | None
    ) -> list[tuple[int, float]]: ...
