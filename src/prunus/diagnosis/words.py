"""The form in which each check answers, and wording that the checks share."""

from dataclasses import dataclass

from prunus.tree.table import Table


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of the verdict. Those with most at ``stake`` come first."""

    text: str
    stake: float = 0.0
    """Roughly the share of the rows or of the loss that a fault affects; 0 if none was found."""
    headline: str = ""
    """The fault in a few words, if it should be mended before the tree is used."""


@dataclass(frozen=True)
class Finding:
    """A check's table, and its part of the verdict."""

    table: Table
    paragraphs: list[Paragraph]


def percent(share: float, /) -> str:
    """A share, which is never rounded to nothing."""
    return f"{share:.0%}" if share >= 0.095 or share == 0 else f"{100 * share:.2g}%"


def rounded(value: float, /) -> str:
    """About four significant digits."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
