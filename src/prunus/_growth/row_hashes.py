"""A hash of each row's content, which does not depend on where the row stands."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from prunus._data import Features
from prunus._engine.prepare.presort import Presort
from prunus._engine.prepare.row_keys import count_values, row_keys

Keys = NDArray[np.uint64]


def content_keys(presort: Presort, features: Features) -> Keys:
    """Of the columns that vary."""
    varies = count_values(presort) > 1
    varies[len(features.schema.inputs) :] = False  # the parts of a date add nothing to it
    return row_keys(presort, varies.view(np.uint8))
