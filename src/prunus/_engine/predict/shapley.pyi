from typing import Any

from numpy.typing import NDArray

from prunus._engine.core.source import Sources
from prunus._engine.predict.routing import Router

class Shapley:
    work: int
    def __init__(
        self, router: Router, nodes: Any, inputs: NDArray[Any], estimates: NDArray[Any]
    ) -> None: ...
    def fill(
        self, sources: Sources, start: int, stop: int, out: NDArray[Any], places: NDArray[Any]
    ) -> None: ...
