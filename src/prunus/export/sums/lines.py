"""A line for the baseline, each leaf and each slope: as tables, and rounded for reading."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, replace

import numpy as np

from prunus._data import Features
from prunus.export.show.figures import whole
from prunus.export.show.summary import INTERVAL, Summary, counted, counts_text, p_text
from prunus.export.show.tables import describe_value
from prunus.tree.conditions import edges, leaf_rules
from prunus.tree.nodes import Floats
from prunus.tree.schema import Schema
from prunus.tree.sums import (
    FIGURES,
    Slope,
    SumPart,
    TreeSum,
    columns_of,
    scores_of,
)
from prunus.tree.table import Table, aligned
from prunus.tree.wording import plain, shortened

BASELINE = "baseline"
_RULE_WIDTH, _LONGEST_RULE, _MOST_LEVELS = 60, 300, 9
_OF_SLOPES = "A slope changes nothing for a missing value."
_OF_SPLITS = (
    "Unless a rule names it, a missing value takes the larger branch, "
    "and an unseen level the first."
)


@dataclass(frozen=True)
class Entry:
    """A slope's ``figures`` are for a ``step`` of its column."""

    part: int
    rule: str
    rows: float
    figures: tuple[float, float, float]
    """The effect and its limits."""
    p_value: float
    slope: Slope | None = None
    step: float = 1.0


def lines_of(
    model: TreeSum, show_missing: bool = False, max_levels: int | None = None
) -> list[Entry]:
    """In the order of the parts."""
    lines = []
    for number, part in enumerate(model.parts):
        if isinstance(part, Slope):
            figures = part.effect, part.low, part.high
            rule = _slope_rule(model.schema, part, 1)
            lines.append(Entry(number, rule, part.rows, figures, part.p_value, part))
            continue
        nodes = part.nodes
        rules = leaf_rules(part, show_missing, max_levels) if number else [BASELINE]
        table = np.column_stack([nodes.rows, nodes.value, *(nodes.stats[x] for x in FIGURES)])
        for rule, (rows, *own, p_value) in zip(rules, table[nodes.is_leaf].tolist(), strict=True):
            lines.append(Entry(number, rule, rows, tuple(own), p_value))
    return lines


def _stepped(schema: Schema, line: Entry, size: float) -> Entry:
    """A straight slope's line, for the greatest power of ten up to ``size``."""
    if not line.slope or line.slope.is_log:
        return line
    step = 10.0 ** math.floor(math.log10(size))
    effect, low, high = (step * figure for figure in line.figures)
    rule = _slope_rule(schema, line.slope, step)
    return replace(line, rule=rule, figures=(effect, low, high), step=step)


def _slope_rule(schema: Schema, slope: Slope, step: float) -> str:
    each = "doubling" if slope.is_log else short_number(step, step)
    start, centre, stop = slope_points(slope)
    name = plain(schema.columns[slope.column].name)
    return f"{name}, for each {each} from {centre}; level outside {start} to {stop}"


def slope_points(slope: Slope) -> list[str]:
    """Its start, its centre and its stop, in the column's units."""
    points = slope.start, 2**slope.centre if slope.is_log else slope.centre, slope.stop
    return [short_number(x, x if slope.is_log else slope.stop - slope.start) for x in points]


def short_number(value: float, scale: float) -> str:
    """To four digits of the ``scale``."""
    decimals = 3 - math.floor(math.log10(scale))
    value = round(value, max(decimals, 0) if scale < 1e12 else decimals)
    return f"{value:z,.15g}" if abs(value) >= 1e4 else f"{value:z.15g}"  # a year has no comma


def part_name(schema: Schema, part: SumPart) -> str:
    """The columns that it reads."""
    names = " and ".join(plain(schema.columns[j].title) for j in columns_of(part))
    if isinstance(part, Slope):
        return f"slope of {'log ' * part.is_log}{names}"
    return names or BASELINE


def _table(model: TreeSum, lines: list[Entry], figures: dict[str, Floats], note: str) -> Table:
    names = [part_name(model.schema, part) for part in model.parts]
    columns = {
        "part": [line.part for line in lines],
        "name": [names[line.part] for line in lines],
        "rule": [line.rule for line in lines],
        "rows": whole(np.array([line.rows for line in lines])),
    }
    return Table(columns | figures | {"p_value": [line.p_value for line in lines]}, note)


def terms_table(model: TreeSum, show_missing: bool) -> Table:
    """Effects are on the scale of the score."""
    lines, sheet = lines_of(model, show_missing), Sheet(model, show_missing)
    figures = dict(
        zip(("effect", "low", "high"), np.array([x.figures for x in lines]).T, strict=True)
    )
    note = f"Effects add up to {sheet.score}. low and high are their 95% interval."
    if sheet.multiplies:
        figures[sheet.effect.replace(" ", "_")] = np.exp(figures["effect"].clip(max=700))
    return _table(model, lines, figures, f"{note}\n{sheet.routing}".strip())


def scorecard_table(model: TreeSum, points: float, odds: float, double: float) -> Table:
    """Points rise as the reported class gets less likely."""
    factor, sheet = -double / math.log(2), Sheet(model)

    def in_points(line: Entry) -> Entry:
        """A straight slope's step is worth ten points or more, if its range is long enough."""
        if not (slope := line.slope):
            return line
        most = 100 / abs(slope.effect * factor or math.inf) or 1
        return _stepped(model.schema, line, min(most, slope.stop - slope.start))

    lines = [*map(in_points, lines_of(model))]
    figures = factor * np.array([line.figures for line in lines])
    figures[0] += points + factor * math.log(odds)
    own, high, low = np.rint(figures).astype(np.int64).T
    note = (
        f"Add the baseline's points and those of each part. At {points:g} points the odds against "
        f"{sheet.subject} are {odds:g} to 1, and each {double:g} more double them.\n{sheet.routing}"
    )
    return _table(model, lines, {"points": own, "low": low, "high": high}, note.strip())


def lines_taken(model: TreeSum, row: Features) -> list[int]:
    """For each part, the position of the line that applies to one row."""
    taken, first = [], 0
    for part in model.parts:
        if isinstance(part, Slope):
            taken.append(first)
        else:
            taken.append(
                first + int(part.nodes.is_leaf[: part.router.leaves(row.values, 1)[0]].sum())
            )
        first += 1 if isinstance(part, Slope) else part.n_leaves
    return taken


def explanation(model: TreeSum, row: Features) -> Table:
    """What each part adds for one row. Rules say where missing values go if it has any."""
    columns, kind = model.schema.columns, model.target
    cells = {j: describe_value(columns[j], float(row.column(j)[0])) for j in model.used_features}
    values = [[cells[j] for j in columns_of(part)] for part in model.parts]
    flags = [", ".join(dict.fromkeys(flag for _, flag in own if flag)) or None for own in values]
    usual, full = lines_of(model), lines_of(model, True)
    rules = [
        (usual if _is_worded(part, row) and not flag else full)[at].rule
        for part, at, flag in zip(model.parts, lines_taken(model, row), flags, strict=True)
    ]
    effects = np.concatenate([scores_of([part], row.values, 1) for part in model.parts])
    so_far = kind.link.estimate(effects.cumsum())[:, kind.link.reported]
    table = {
        "part": np.arange(len(effects)),
        "rule": rules,
        "value": [", ".join(text or flag or "" for text, flag in own) or None for own in values],
        "flag": flags,
        "effect": effects,
        kind.link.output: so_far,
    }
    return Table(table, f"Effects add up to {Sheet(model).score}.")


def _is_worded(part: SumPart, row: Features) -> bool:
    """Whether the usual rule of the row's leaf holds for it."""
    if isinstance(part, Slope):
        return True
    leaf = int(part.router.leaves(row.values, 1)[0])
    path = part.nodes.path(leaf)
    pairs = zip(edges(part, path[1:]), part.nodes.feature[path[:-1]], strict=True)
    return not any(edge.omits(float(row.column(j)[0])) for edge, j in pairs)


class Sheet:
    """What the printout, the picture and the report say, so that they all say the same."""

    def __init__(self, model: TreeSum, show_missing: bool = False) -> None:
        self.model, self._show_missing, kind = model, show_missing, model.target
        self.summary = Summary(model.deciles, np.flatnonzero(model.deciles.nodes.is_leaf))
        self.subject, self.multiplies = self.summary.subject, kind.link.multiplies
        self.effect = kind.link.effect
        self.outcome = kind.link.outcome.format(estimate=kind.terms.estimate, subject=self.subject)
        self.score = f"the logarithm of {self.outcome}" if self.multiplies else self.outcome
        are_slopes = {isinstance(part, Slope) for part in model.parts[1:]}
        notes = (
            _OF_SLOPES * (True in are_slopes),
            _OF_SPLITS * (False in are_slopes and not show_missing),
        )
        self.routing = "\n".join(filter(None, notes))

    @property
    def headline(self) -> str:
        """The target, its overall level and the size of the sum."""
        start = self.summary.headline.rpartition(", ")[0]
        return f"{start}, {counted(self.model.n_terms, 'term')}"

    @property
    def reading(self) -> str:
        """How to get from the lines to a prediction."""
        if len(self.model.parts) == 1:
            return "No split or slope was kept, so every row gets the baseline."
        if self.multiplies:
            return f"For {self.outcome}, multiply the baseline by the {self.effect} of each part."
        return f"For {self.outcome}, add the effect of each part to the baseline."

    def lines(self, max_levels: int | None = _MOST_LEVELS) -> list[Entry]:
        """A slope is for one unit of its column, unless that is tiny or huge beside its spread."""
        lines = lines_of(self.model, self._show_missing, max_levels)
        spreads = (line.slope.spread if line.slope else 1 for line in lines)
        sizes = (1 if 0.3 <= spread < 100 else spread * 3 ** (spread < 1) for spread in spreads)
        return [_stepped(self.model.schema, *pair) for pair in zip(lines, sizes, strict=True)]

    def cells(self, lines: list[Entry]) -> dict[str, list[str]]:
        """The figures of each line, by heading. The baseline is no effect, and needs no test."""
        effects, low, high = zip(*map(self._figures, lines), strict=True)
        return {
            "rows": counts_text(np.array([line.rows for line in lines])),
            self.effect: list(effects),
            INTERVAL: [f"{a} to {b}" for a, b in zip(low, high, strict=True)],
            "test": [p_text(line.p_value) if line.part else "" for line in lines],
        }

    def _figures(self, line: Entry) -> list[str]:
        if self.multiplies:
            ratios = np.exp(np.clip(line.figures, -700, 700))
            gap = min(abs(ratios[0] - 1) * 10, 1) if line.slope else 1  # 1.003 is not 1.00
            return [_ratio_text(ratio, gap) for ratio in ratios.tolist()]
        if line.part and not self.model.target.is_duration:
            size = max(map(abs, line.figures)) or 1
            decimals = max(2 - math.floor(math.log10(size)), 0)
            form = f"+z,.{decimals}f" if 1e-6 <= size < 1e15 else "+z.2e"
            return [format(figure, form) for figure in line.figures]
        texts = map(self.summary.figure, line.figures)
        return ["+" * (line.part > 0 and text[0] != "-") + text for text in texts]

    def text(self) -> str:
        """The printout."""
        lines = self.lines()
        cells, table = self.cells(lines), []
        for at, line in enumerate(lines):
            first, *more = textwrap.wrap(
                shortened(line.rule, _LONGEST_RULE),
                _RULE_WIDTH,
                subsequent_indent="    ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            number = "" if at and line.part == lines[at - 1].part else str(line.part)
            table.append([number, first, *(column[at] for column in cells.values())])
            table += [["", rest, *[""] * len(cells)] for rest in more]
        columns = zip(["part", "rule", *cells], *table, strict=True)
        body = aligned((column, at == 1) for at, column in enumerate(columns))
        notes = self.reading, self.routing, *map(plain, self.model.notes)
        return "\n".join([self.headline, *body, *filter(None, notes)])

    def table(self, *notes: str) -> Table:
        """The same, for a notebook or the report, with every level of a list."""
        lines = self.lines(None)
        columns = {"part": [x.part for x in lines], "rule": [x.rule for x in lines]}
        return Table(columns | self.cells(lines), "\n".join([self.reading, self.routing, *notes]))


def _ratio_text(ratio: float, gap: float) -> str:
    if not 1e-4 <= ratio < 1e9:
        return f"{ratio:.2e}"
    decimals = 2 - math.floor(math.log10(ratio * (gap or 1)))
    return f"{ratio:,.{min(max(decimals - (0.1 <= ratio * gap < 1), 0), 8)}f}"
