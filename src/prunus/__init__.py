"""Small, trustworthy decision trees from noisy tables."""

from prunus import pruning
from prunus.diagnosis import diagnose
from prunus.estimators.load import load
from prunus.estimators.trees import TreeClassifier, TreeRegressor

__version__ = "0.1.0"
__all__ = ["TreeClassifier", "TreeRegressor", "diagnose", "load", "pruning"]
