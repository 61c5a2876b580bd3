"""The form in which each check answers, and wording that the checks share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from prunus.tree.table import Table
from prunus.tree.wording import plain

_LISTED = 5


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


def listed(items: list[Any]) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(plain(str(item)) for item in items[:_LISTED])
    return shown if len(items) <= _LISTED else f"{shown} and {len(items) - _LISTED:,} more"


def percent(share: float, /) -> str:
    """A share, which is never rounded to nothing."""
    return f"{share:.0%}" if share >= 0.095 or share == 0 else f"{100 * share:.2g}%"


def rounded(value: float, /) -> str:
    """About four significant digits."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
