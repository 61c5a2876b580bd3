"""One class for each kind of target. It owns the kind's sums, losses, estimates and scores."""

from types import MappingProxyType

from prunus._targets.classes import Classes
from prunus._targets.numbers import Numbers
from prunus._targets.quantiles import Quantiles
from prunus._targets.rates import Rates
from prunus._targets.survival.hazards import Hazards
from prunus._targets.uplift.effects import Effects
from prunus.tree.target import TargetKind

__all__ = ["KINDS", "Classes", "Effects", "Hazards", "Numbers", "Quantiles", "Rates"]

KINDS: MappingProxyType[str, type[TargetKind]] = MappingProxyType(
    {
        criterion: kind
        for kind in (Classes, Numbers, Rates, Quantiles, Hazards, Effects)
        for criterion in kind.criteria
    }
)
"""The kind of target that each criterion is for."""
