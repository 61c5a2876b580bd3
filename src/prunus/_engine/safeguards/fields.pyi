from collections.abc import Sequence

from prunus._engine.prepare.presort import Presort
from prunus.tree.nodes import Integers, Mask

def have_ties(presort: Presort) -> Mask: ...
def code_fields(presort: Presort, chosen: Sequence[int]) -> Integers: ...
