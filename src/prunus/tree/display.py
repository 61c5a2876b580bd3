"""Plain data on how a kind of target is shown in printouts, tables and pictures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Terms:
    """What printouts, tables and pictures call a kind's figures. One without a name is left out."""

    estimate: str = "mean"
    weight: str = "weight"
    events: str = ""
    """The total of weight times target."""
    relative: str = ""
    """An estimate as a multiple of the root's."""
    labels: tuple[Any, ...] = (None,)
    """The class that each output stands for; None for a number."""
    decides_by_reported: bool = True
    """Whether a reader can tell each prediction from the one estimate that is shown."""
    loss: str = "squared error"
    """The first of ``Scorer.losses``, in words."""
    gain_unit: float = 1.0
    """What an impurity is divided by when it is shown."""
    is_share: bool = False
    """Whether estimates are probabilities, to be shown as percentages."""
    spread: str = "std"
    """What ``NodeModel.spread`` gives: one figure, or the two ends of a range."""
    gains: Literal["capture", "qini", ""] = "capture"
    """The curve of the gains table. Capture needs means, and Qini's needs effects."""
    relative_digits: int = 2
    leak_share: float = 0.955
    """A split that removes more of the loss all but copies the target: as with a fifth of a
    standard deviation added or, for classes, with 3% of them changed."""
    too_few: str = ""
    """What two branches would lack, if that is more than ``min_samples_leaf`` rows."""
    no_side: str = ""
    """What else may keep a column from splitting a node."""
    no_split: str = "no split is significant"
    """Why a tree has one leaf, if no split passes its test."""
    predicts_y: bool = True
    """Whether a prediction stands for a row's own ``y``, so that each row has an error."""
    form: str = ""
    """The format of estimates, if their digits should not follow from the spread of ``y``."""
    compared: str = ""
    """What ``Scorer.compare`` sets side by side, if that is not the estimate."""
    main_scores: tuple[str, ...] = ()
    """Those that the report opens with, if they are not the usual ones."""
    heads_column: bool = False
    """Whether the estimate's own name must stand over it, to tell it from the other figures."""
    panel: str = "bars"
    """The picture beside each leaf, as ``export/show/leaf_table.py`` lists it."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Of the kind's own columns, those that a narrow picture drops together, in that order."""
    note: str = ""
    """Stands under the table of rules, to explain the kind's own columns."""


@dataclass(frozen=True, slots=True)
class Counted:
    """A column of a kind's own: something that was counted or measured in each node's rows."""

    values: NDArray[Any]
    wording: Literal["count", "estimate"] | NDArray[Any] | None = "count"
    """How printouts and pictures write a value, or each node's text. None leaves it to tables."""
    note: str = ""
    """Stands under a printout or a picture that has the column."""

    @property
    def is_count(self) -> bool:
        """Whether the values are rows, or their weight."""
        return isinstance(self.wording, str) and self.wording == "count"

    def take(self, positions: NDArray[Any]) -> Counted:
        """Of some nodes."""
        wording = self.wording[positions] if isinstance(self.wording, np.ndarray) else self.wording
        return Counted(self.values[positions], wording, self.note)
