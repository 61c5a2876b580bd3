"""A Matplotlib figure that is saved with its text as text. Importing this needs Matplotlib."""

from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure


class TextFigure(Figure):
    """Matplotlib's defaults are outlines in SVG, and Type 3 fonts, which journals refuse."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """As ``Figure.savefig``."""
        settings: Any = {"svg.fonttype": "none", "ps.fonttype": 42}
        # PdfPages embeds its fonts when it closes, and they must be of the type that was drawn.
        if not isinstance(fname, PdfPages):
            settings["pdf.fonttype"] = 42
        with rc_context(settings):
            super().savefig(fname, **options)
