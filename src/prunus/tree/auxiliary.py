"""What a kind of target may ask of the columns, if its working response rests on other trees."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from prunus.tree.nodes import Floats, Integers


@dataclass(frozen=True, slots=True)
class Split:
    """The best single split of a response."""

    column: str
    log_p: float
    means: tuple[float, float]
    """Of the two sides."""
    is_exact: bool
    """Whether the response is constant on both."""
    is_of_two_values: bool
    """Whether its column has no more."""


@dataclass(frozen=True, slots=True)
class Fitted:
    """Each row's prediction by a tree that saw neither it nor the rest of its cluster."""

    prediction: Floats
    columns: tuple[int, ...]
    """Those that the trees split on."""


class Auxiliary(Protocol):
    """Grows regression trees on the rows in hand. A response has one number for each."""

    @property
    def weights(self) -> Floats | None: ...

    @property
    def counted(self) -> bool:
        """Whether weights count rows."""

    @property
    def is_inspected(self) -> bool:
        """Whether the rows only check a tree, and estimate nothing."""

    @property
    def clusters(self) -> Integers | None:
        """Codes that are equal for rows which depend on one another. ``best_split`` finds them."""

    def refuse_as_column(self, y: Any, kind: Any, values: NDArray[Any]) -> None:
        """Refuse an ``X`` that holds ``y``, which a ``kind`` of target has read as ``values``."""

    def capped(self, response: Floats) -> Floats:
        """Without the gross values that no column explains. The fit's notes say so."""

    def cross_fit(self, response: Floats) -> Fitted:
        """Grow a tree on each half of the rows, and predict the other half."""

    def best_split(self, response: Floats) -> Split | None:
        """None if no column divides the rows."""

    def best_column(self, response: Floats, among: Collection[int]) -> str:
        """The name of the one with the strongest split."""
