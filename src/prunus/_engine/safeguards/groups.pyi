from typing import Any

from numpy.typing import NDArray

from prunus._engine.safeguards.matching import Matcher

class Groups:
    count: int
    n_repeated: int
    codes: NDArray[Any]
    examples: NDArray[Any]
    def __init__(self, matcher: Matcher, shared: int) -> None: ...
    def unlikely(self, telling: int, limit: float) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def near_misses(self, limit: float) -> tuple[list[int], NDArray[Any]]: ...
    def linked(self, chosen: NDArray[Any]) -> tuple[NDArray[Any], int]: ...
