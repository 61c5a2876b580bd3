from prunus.tree.nodes import Floats, Integers

LEAST_PROBABILITY: float

def sum_losses(
    weights: Floats,
    estimates: Floats,
    name: str,
    decisions: Integers | None,
    costs: Floats | None,
    scale: float = 0,
) -> Floats: ...
