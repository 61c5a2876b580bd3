"""What to use in place of the parameters of scikit-learn's trees that these do not have."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from types import MappingProxyType
from typing import Any

_ADVICE = MappingProxyType(
    {
        "ccp_alpha": (
            "By default the tree is pruned by significance. To fix alpha, use "
            "pruning=CostComplexity(alpha=...) from prunus.pruning, or pruning__alpha in a grid."
        ),
        "min_impurity_decrease": (
            "Use significance, such as significance=0.01, to stop where a gain could be chance."
        ),
        "min_samples_split": (
            "Use min_samples_leaf, at about half its value, or significance to stop where a gain "
            "could be chance."
        ),
        "max_features": (
            "Every column is searched at every node. Select columns before the tree, or use "
            "max_features of BaggingClassifier or BaggingRegressor."
        ),
        "splitter": "The best split is always taken, as with splitter='best', so leave it out.",
    }
)


def refuse_other_parameters(names: Iterable[str], model: Any, error: type[Exception]) -> None:
    """Raise an error that names the replacement, if any of ``names`` is such a parameter."""
    for name in names:
        if name in _ADVICE:
            raise error(f"Invalid parameter {name!r} for {type(model).__name__}. {_ADVICE[name]}")


def with_advice(constructor: Callable[..., None]) -> Callable[..., None]:
    """The same constructor, whose error for one of these parameters names the replacement."""

    @wraps(constructor)
    def construct(self: Any, *arguments: Any, **parameters: Any) -> None:
        refuse_other_parameters(parameters, self, TypeError)
        constructor(self, *arguments, **parameters)

    return construct
