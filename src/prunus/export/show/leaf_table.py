"""The right-hand side of a tree's picture: columns of each leaf's figures, around its panel."""

from collections.abc import Mapping, Sequence

from prunus.export.show.canvas import INK, MUTED, Canvas, balanced, height_of, width_of
from prunus.export.show.curve_panel import Curves
from prunus.export.show.forest import ForestPlot
from prunus.export.show.leaf_panel import Bars, ClassMix, Panel
from prunus.export.show.summary import INTERVAL, Summary
from prunus.tree.nodes import Floats, Integers

_PADDING, _PANEL_PADDING = 4, 7
_FLUSH_LEFT, _FAINT = ("node", "predicts"), ("node", INTERVAL)
_PANELS: dict[str, type[Panel]] = {"bars": Bars, "curves": Curves, "forest": ForestPlot}


class LeafTable:
    """What was counted, then the panel, then what is estimated. Columns go by their roles."""

    def __init__(self, summary: Summary, leaves: Integers, labels: Mapping[str, str]) -> None:
        panel = ClassMix if summary.follows_decision else _PANELS[summary.terms.panel]
        self.summary, self.panel = summary, panel(summary, leaves)
        numbers = summary.tree.nodes.number[summary.figures.positions]
        columns = {"node": list(map(str, numbers.tolist()))}
        columns |= summary.counts(summary.figures) | summary.estimates()
        self.cells = {role: [cells[leaf] for leaf in leaves] for role, cells in columns.items()}
        self.names = {"interval" if role == INTERVAL else role: role for role in columns}
        self.headings, self.widths = {}, {}
        for name, role in self.names.items():
            heading = labels.get(name, summary.heading(role))
            width = max(map(width_of, self.cells[role]))
            self.headings[role] = heading if width_of(heading) <= width else balanced(heading, 2)
            self.widths[role] = max(width, width_of(self.headings[role])) + 2 * _PADDING

    def chosen(self, columns: Sequence[str]) -> list[str]:
        """The roles of the columns that a user names, by their names or their usual headings."""
        known = {self.summary.heading(role): role for role in self.cells} | self.names
        for name in columns:
            if name not in known:
                raise ValueError(f"columns names {name!r}; this tree has {list(self.names)}.")
        return list(dict.fromkeys(known[name] for name in columns))

    def choices(self) -> tuple[list[list[str]], int]:
        """Ever fewer columns for ever less room, and how many choices lack only minor ones."""
        terms = self.summary.terms
        minor = [role for role in (terms.relative, terms.spread, "observed") if role in self.cells]
        middling = [
            terms.weight,
            *["events"] * bool(terms.events),  # a kind's own are among the others
            *(role for pair in terms.pairs for role in pair),
        ]
        major = [INTERVAL, "rows", "node", "predicts", "estimate"]
        others = [role for role in reversed(self.cells) if role not in minor + middling + major]
        order = [role for role in minor + middling + others + major if role in self.cells]
        choices = [[role for role in self.cells if role in order[n:]] for n in range(len(order))]
        choices = [x for x in choices if all((a in x) == (b in x) for a, b in terms.pairs)]
        return choices, len(minor) + 1

    def width(self, roles: Sequence[str]) -> float:
        """That of some columns and of the margins of the panel."""
        return sum(self.widths[role] for role in roles) + 2 * _PANEL_PADDING

    def heading_height(self, roles: Sequence[str]) -> float:
        """The room needed above the first row."""
        return max(map(height_of, [self.panel.heading, *map(self.headings.__getitem__, roles)])) + 4

    def draw(
        self, canvas: Canvas, roles: Sequence[str], left: float, panel_width: float, ys: Floats
    ) -> None:
        """Draw the leaves at the heights ``ys``."""
        x, top = left, ys[0] - self.panel.row_height / 2 - 4
        n_before = roles.index("estimate") if "estimate" in roles else len(roles)
        for role in (*roles[:n_before], None, *roles[n_before:]):
            if role is None:
                x += _PANEL_PADDING
                canvas.text(x, top, self.panel.heading, color=MUTED, va="baseline")
                self.panel.draw(canvas, x, x + panel_width, ys)
                x += panel_width + _PANEL_PADDING
                continue
            side = "left" if role in _FLUSH_LEFT else "right"
            anchor = x + (_PADDING if side == "left" else self.widths[role] - _PADDING)
            canvas.text(anchor, top, self.headings[role], color=MUTED, ha=side, va="baseline")
            for y, cell in zip(ys, self.cells[role], strict=True):
                canvas.text(anchor, y, cell, color=MUTED if role in _FAINT else INK, ha=side)
            x += self.widths[role]
