"""From result rows to ratios, each as ``{cell: ratio}``."""

from collections import defaultdict
from collections.abc import Callable

from bench.results import figure

Cells = dict[str, dict[str, dict]]  # Result rows by cell, then by learner.


def by_cell(rows: list[dict], section: str, **wanted: str) -> Cells:
    """The timed rows of a section that have the ``wanted`` fields."""
    cells = defaultdict(dict)
    for row in rows:
        if (
            row["section"] == section
            and row["status"] != "failed"
            and wanted.items() <= row.items()
        ):
            cells[row["cell"]][row["learner"]] = row
    return dict(cells)


def speedup(cells: Cells, peer: str | None = None) -> dict[str, float]:
    """The time of ``peer``, or else of each cell's fastest peer, over that of prunus."""
    ratios = {}
    for name, cell in cells.items():
        times = [r["seconds"] for who, r in cell.items() if who != "prunus" and peer in (None, who)]
        if times and "prunus" in cell:
            ratios[name] = min(times) / cell["prunus"]["seconds"]
    return ratios


def extreme(ratios: dict[str, float], pick: Callable) -> str:
    """The ratio that ``min`` or ``max`` picks, and its cell."""
    name = pick(ratios, key=ratios.get)
    return f"{figure(ratios[name])} ({name})"


def working_bytes(row: dict) -> int:
    """Peak memory beyond the input and, for prunus, the model (taken as its pickle's size)."""
    return max(row["peak_bytes"] - row.get("model_bytes", 0), 1)


def memory_share(cells: Cells) -> dict[str, float]:
    """Working memory as a share of 10 bytes a cell plus 64 a row, from 100,000 rows up."""
    ours = {name: cell["prunus"] for name, cell in cells.items() if "prunus" in cell}
    return {
        name: working_bytes(row) / (row["rows"] * (10 * row["columns"] + 64))
        for name, row in ours.items()
        if row["rows"] >= 100_000 and row["peak_bytes"] is not None
    }


def thread_efficiency(rows: list[dict]) -> dict[str, float]:
    """The gain of two threads (one / two) over that of two fits at once (2 × one / pair)."""
    ours = {name: cell["prunus"] for name, cell in by_cell(rows, "threads").items()}
    return {name: row["pair"] / (2 * row["two"]) for name, row in ours.items()}


def growth(rows: list[dict]) -> tuple[dict[str, float], dict[str, float]]:
    """How time and memory multiply with ten times the rows or columns."""
    base, time, memory = by_cell(rows, "scaling", case="base"), {}, {}
    for case in ("rows", "columns"):
        for name, cell in by_cell(rows, "scaling", case=case).items():
            if name not in base:
                continue
            small, large, key = base[name]["prunus"], cell["prunus"], f"{name}, 10× {case}"
            time[key] = large["seconds"] / small["seconds"]
            if large["peak_bytes"] is not None:
                memory[key] = working_bytes(large) / working_bytes(small)
    return time, memory


def call_growth(rows: list[dict]) -> dict[str, float]:
    """How the time of each call multiplies with ten times its input."""
    ours = {name: cell["prunus"] for name, cell in by_cell(rows, "calls").items()}
    return {name: row["large"] / row["small"] for name, row in ours.items()}


def prediction(rows: list[dict], cases: tuple[str, ...], form: str) -> dict[str, float]:
    return {
        f"{name}, {case}": ratio
        for case in cases
        for name, ratio in speedup(by_cell(rows, "predict", case=case, input=form)).items()
    }
