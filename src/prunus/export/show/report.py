"""The report: one HTML file that documents a model, runs no script and fetches nothing."""

from __future__ import annotations

import io
import reprlib
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from prunus._fitting.fit import Fit
from prunus._html import render
from prunus._version import __version__
from prunus._workers import run_steps
from prunus.export.show import report_tables
from prunus.export.show.advice import advice
from prunus.export.show.charts import plot_calibration, plot_gains
from prunus.export.show.gains import gains_curves
from prunus.export.show.monitoring import Monitoring
from prunus.export.show.outline import outline
from prunus.export.show.pruning_plot import plot_path
from prunus.export.show.summary import Summary, counted, counts_text
from prunus.export.show.tree_plot import plot_tree
from prunus.export.show.validation import NewRows, Validation, unknown_note
from prunus.tree.sums import Model
from prunus.tree.table import Table
from prunus.tree.tree import Tree
from prunus.tree.wording import plain, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OUTLINE_LEAVES = 500
Steps = dict[str, Callable[[], Any]]
"""The slow parts of a page, by their names in the template."""


class Appendix(ABC):
    """Findings that the report can end with, such as those of ``prunus.diagnose``."""

    verdict: str
    """Paragraphs of plain text."""

    @abstractmethod
    def tables(self) -> dict[str, Table]:
        """Tables by title."""

    @abstractmethod
    def figures(self) -> dict[str, Figure]:
        """Figures by title."""


def report_html(
    fit: Fit,
    parameters: Mapping[str, Any],
    new: NewRows | None,
    shares: Monitoring | None,
    stability: Table | None,
    diagnosis: Appendix | None,
    verbose: int,
) -> str:
    """The page of a tree."""
    tree = fit.tree
    summary = Summary(tree, np.flatnonzero(tree.nodes.is_leaf))
    steps: Steps = {
        "picture": lambda: svg_url(plot_tree(tree, None, None, pyplot=False).figure),
        "outline": lambda: outline(fit, _OUTLINE_LEAVES, alone=False),
        "rules": lambda: report_tables.rules(summary),
        "validation": lambda: new and validation_part(tree, new, Validation(tree, new)),
        "pruning": lambda: svg_url(
            plot_path(fit.pruning_path, fit.se_rule, None, pyplot=False).figure
        ),
    }
    own = {
        "advice": " ".join(advice(summary, fit.plan.root_level)).strip(),
        "stability": None if stability is None else report_tables.stability(tree, stability),
        "is_optimized": fit.plan.settings(1).optimize is not None,
        "is_validated": fit.se_rule is not None,
        "is_expected": not np.isnan(fit.pruning_path["expected_loss"]).all(),
    }
    return page(tree, tree, parameters, new, shares, diagnosis, verbose, steps, **own)


def page(
    model: Model,
    tree: Tree,
    parameters: Mapping[str, Any],
    new: NewRows | None,
    shares: Monitoring | None,
    diagnosis: Appendix | None,
    verbose: int,
    steps: Steps,
    **own: Any,
) -> str:
    """The whole page, whose gains go by the leaves of ``tree``. Its words are in the template."""
    curves = gains_curves(tree, new)
    summary = Summary(tree, curves["training rows"].positions)
    if summary.terms.gains:
        steps["gains_chart"] = lambda: svg_url(plot_gains(curves, None, pyplot=False).figure)
        steps["gains"] = lambda: {n: report_tables.gains(summary, x) for n, x in curves.items()}
    steps["diagnosis_figures"] = lambda: (
        diagnosis and {title: svg_url(x) for title, x in diagnosis.figures().items()}
    )
    return render(
        "report.html",
        version=__version__,
        counted=counted,
        counts_text=counts_text,
        model=model,
        tree=tree,
        summary=summary,
        classes=report_tables.classes(summary),
        columns=report_tables.columns(model),
        settings={name: _setting_text(value) for name, value in parameters.items()},
        shares=shares and report_tables.shares(shares),
        diagnosis=diagnosis,
        **own,
        **run_steps("Reporting", steps, verbose),
    )


def validation_part(tree: Tree, new: NewRows, checked: Validation) -> dict[str, Any]:
    """What the template says of new rows."""
    summary = Summary(tree, np.flatnonzero(tree.nodes.is_leaf))
    p_values = checked["p_value"][~np.isnan(checked["p_value"])]
    return {
        "scores": checked.scores,
        "errors": checked.errors(),
        "unknown": unknown_note(new),
        "n_tested": len(p_values),
        "n_off": int((p_values < 0.05).sum()),
        "chart": svg_url(plot_calibration(summary.tree, new, None, pyplot=False).figure),
        "leaves": report_tables.validation(summary, new, checked),
    }


def _setting_text(value: Any) -> str:
    """Cut short, as a list of folds holds every row's number."""
    text = reprlib.repr(value) if isinstance(value, list | tuple | dict) else str(value)
    return shortened(plain(text), 120)


def svg_url(figure: Any) -> str:
    """For an ``img``, where an SVG can run no script and its ids cannot clash with another's."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
