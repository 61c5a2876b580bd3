"""Backward pruning. Give an estimator one of these objects, or its name, as ``pruning``."""

from prunus.pruning.cost_complexity import CostComplexity
from prunus.pruning.error_based import ErrorBased
from prunus.pruning.reduced_error import ReducedError
from prunus.pruning.significance import Significance

__all__ = ["CostComplexity", "ErrorBased", "ReducedError", "Significance"]
