import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def table(rng):
    """Related measurements, and a score that depends on two of them."""
    size = rng.normal(size=(600, 1))
    X = pd.DataFrame(size + rng.normal(size=(600, 4)), columns=list("abcd"))
    return X, X["a"] + X["b"] + 2 * rng.normal(size=600)
