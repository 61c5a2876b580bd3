from typing import Any

from numpy.typing import NDArray

class Records:
    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
