"""What a fit asks of its rows, whether they are in memory or on a cluster."""

from collections.abc import Collection
from typing import Protocol, Self, TypeVar

from prunus._growth.folds import Part
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.caps import Caps, Extremes
from prunus._safeguards.finding import Findings
from prunus._safeguards.links import Links
from prunus._workers import Workers
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Floats, Nodes
from prunus.tree.schema import Schema
from prunus.tree.tally import Cases, Tally
from prunus.tree.target import TargetKind
from prunus.tree.tree import Tree


class Source(Protocol):
    """The working response and the columns, in the form that the engine searches."""

    @property
    def identifiers(self) -> Collection[int]:
        """The columns that are set aside."""

    @property
    def missing_shares(self) -> tuple[float, ...]:
        """As ``Tree.missing_shares``."""

    def codes(self) -> list[int]:
        """The columns of whole numbers that behave as codes. Growth must not have begun."""

    def examine(self, earlier: Findings | None) -> Findings:
        """The copies, or else the suspicions. These rows are distinct if copies were found."""

    def grow(
        self, plan: Plan, settings: Settings, needs: Holdout, findings: Findings
    ) -> tuple[Nodes, list[Trial]]:
        """The tree to prune, and a trial for each fold that the pruner ``needs``."""


SourceType_co = TypeVar("SourceType_co", bound=Source, covariant=True)


class Rows(Protocol[SourceType_co]):
    """A user's rows, read and checked."""

    @property
    def counted(self) -> bool:
        """Whether weights count rows."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed in them before the fit."""

    def tally(self, tree: Tree, caps: Caps, part: Part | None = None) -> Tally:
        """The sums of the rows in each node of a tree."""

    def beyond(self, tree: Tree, limits: tuple[float, float]) -> Cases:
        """The few rows whose targets lie outside some limits."""

    def describe(self, values: Floats, limits: tuple[float, float]) -> str:
        """The first ``values`` of those, with their rows if they are known."""

    @property
    def schema(self) -> Schema: ...

    @property
    def kind(self) -> TargetKind: ...

    @property
    def weight_unit(self) -> float:
        """The user's weight that growth sees as 1."""

    @property
    def has_weights(self) -> bool:
        """Whether the user gave any."""

    @property
    def n_cells(self) -> int:
        """That this process has to search."""

    def size(self, frequency_weights: bool) -> float:
        """The number of rows, or their weight if weights count rows."""

    def numbers_rows(self, column: int) -> bool:
        """Whether a column of numbers does no more than number the rows."""

    def without_copies(self, copies: Links) -> Self:
        """One row for each set of copies, with the weight of them all."""

    def adapted(self, plan: Plan, settings: Settings) -> Settings:
        """With the groups, and limits on a branch that mean the same for the working response."""

    def extremes(self) -> Extremes:
        """The targets, and the greatest weights, as growth would see them."""

    def source(self, plan: Plan, settings: Settings, caps: Caps, workers: Workers) -> SourceType_co:
        """Cap the rows, take their working response, and sort or code their columns."""
