from typing import Any

import numpy as np
from numpy.typing import NDArray

RECORD: np.dtype[Any]

class Records:
    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
