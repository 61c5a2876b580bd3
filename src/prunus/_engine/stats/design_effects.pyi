from prunus.tree.nodes import Floats, Integers, Nodes

def design_effects(
    nodes: Nodes,
    leaves: Integers,
    units: Integers,
    values: Floats,
    weights: Floats | None,
    counted: bool,
    classes: Integers | None,
) -> tuple[Floats, Floats]: ...
