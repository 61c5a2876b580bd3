"""Small, trustworthy decision trees from noisy tables."""

from prunus import pruning
from prunus._version import __version__ as __version__
from prunus.diagnosis import diagnose
from prunus.estimators.load import load
from prunus.estimators.sums import TreeSumClassifier, TreeSumRegressor
from prunus.estimators.survival import SurvivalTree
from prunus.estimators.trees import TreeClassifier, TreeRegressor
from prunus.estimators.uplift import UpliftTree

__all__ = [
    "SurvivalTree",
    "TreeClassifier",
    "TreeRegressor",
    "TreeSumClassifier",
    "TreeSumRegressor",
    "UpliftTree",
    "diagnose",
    "load",
    "pruning",
]
