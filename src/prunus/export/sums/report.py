"""The report of a sum, on the page of a tree's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prunus.export.show.report import Appendix, Steps, page, svg_url, validation_part
from prunus.export.sums.checking import Scored
from prunus.export.sums.lines import Sheet
from prunus.export.sums.picture import plot_sum
from prunus.tree.sums import TreeSum


def sum_report(
    model: TreeSum,
    parameters: Mapping[str, Any],
    scored: Scored | None,
    diagnosis: Appendix | None,
    verbose: int,
) -> str:
    """As ``report_html``."""
    new, shares = (scored.new, scored.shares) if scored else (None, None)
    steps: Steps = {
        "picture": lambda: svg_url(plot_sum(model, pyplot=False).figure),
        "validation": lambda: (
            scored and new and validation_part(scored.deciles, new, scored.validation(new))
        ),
    }
    shown = parameters, new, shares, diagnosis, verbose
    return page(model, model.deciles, *shown, steps, sheet=Sheet(model))
