"""What a fit asks of its rows, whether they are in memory or on a cluster."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol, Self, TypeVar

from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.dependence import Dependence
from prunus._workers import Workers
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Nodes
from prunus.tree.schema import Schema
from prunus.tree.tally import Cases, Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


class Source(Protocol):
    """The working response and the columns, in the form that the engine searches."""

    @property
    def identifiers(self) -> Collection[int]:
        """The columns that are set aside."""

    def find_dependence(self, plan: Plan) -> Dependence | None:
        """How the rows depend on one another; None if they do not."""

    def grow(
        self, plan: Plan, settings: Settings, needs: Holdout, dependence: Dependence | None = None
    ) -> tuple[Nodes, list[Trial]]:
        """The tree to prune, and a trial for each fold that the pruner ``needs``."""


SourceType_co = TypeVar("SourceType_co", bound=Source, covariant=True)


class Summable(Protocol):
    """Rows that a finished tree can be estimated from."""

    @property
    def counted(self) -> bool:
        """Whether weights count rows."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed in them before the fit."""

    def tally(self, tree: Tree, caps: Caps) -> Tally:
        """The sums of all the rows in each node of a tree."""

    def beyond(self, tree: Tree, limits: tuple[float, float]) -> Cases:
        """The few rows whose targets lie outside some limits."""


class Rows(Summable, Protocol[SourceType_co]):
    """A user's rows, read and checked."""

    @property
    def schema(self) -> Schema: ...

    @property
    def kind(self) -> TargetKind: ...

    @property
    def weight_unit(self) -> float:
        """The user's weight that growth sees as 1."""

    @property
    def n_cells(self) -> int:
        """That this process has to search."""

    def size(self, frequency_weights: bool) -> float:
        """The number of rows, or their weight if weights count rows."""

    def numbers_rows(self, column: int) -> bool:
        """Whether a column of numbers does no more than number the rows."""

    def working(self) -> Self:
        """With the response that the engine splits on. For most kinds these are the same rows."""

    def limits_for_working(self, settings: Settings) -> Settings:
        """With limits on the size of a branch that mean the same for that response."""

    def extremes(self) -> Extremes:
        """The targets, and the greatest weights, as growth would see them."""

    def source(self, plan: Plan, settings: Settings, caps: Caps, workers: Workers) -> SourceType_co:
        """Cap the rows, and sort or code their columns."""

    def judge(self, tree: Tree, trial: Trial) -> Trial:
        """The same fold's trial, for a ``tree`` that was grown on another response."""
