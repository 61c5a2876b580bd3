"""A hash of each row's content, which does not depend on where the row stands."""

import numpy as np
from numpy.typing import NDArray

from prunus._data import Features
from prunus._engine.prepare.presort import Presort
from prunus._engine.prepare.row_keys import count_values, row_keys
from prunus._engine.safeguards.fields import code_fields

Keys = NDArray[np.uint64]


def content_keys(presort: Presort, features: Features) -> Keys:
    """Of the columns that vary."""
    varies = _varying(presort, features)
    return row_keys(presort, varies.cumsum() * varies)


def unordered_keys(presort: Presort, features: Features) -> Keys:
    """Likewise, whatever the order of the columns: each is known by the sum of its ranks."""
    salts = _varying(presort, features).astype(np.int64)
    for j in np.flatnonzero(salts).tolist():
        salts[j] += int(code_fields(presort, [j]).sum()) % 2**31
    return row_keys(presort, salts)


def _varying(presort: Presort, features: Features) -> NDArray[np.bool_]:
    varies = count_values(presort) > 1
    varies[len(features.schema.inputs) :] = False  # the parts of a date add nothing to it
    return varies
