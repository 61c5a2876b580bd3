from typing import Any

from numpy.typing import NDArray

from prunus.tree.nodes import Floats, Integers, Nodes

def find_steps(
    nodes: Nodes, loss: Floats, relative_tie: float, absolute_tie: float
) -> tuple[Floats, Integers, Integers]: ...
def worth_collapsing(right: NDArray[Any], loss: NDArray[Any], tolerance: float) -> NDArray[Any]: ...
