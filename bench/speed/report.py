"""The speed results as Markdown tables."""

from bench.results import duration, figure, print_table
from bench.speed import ratios, targets
from bench.speed.ratios import Cells, by_cell, speedup

FIT_NOTE = (
    "One thread. Median time (leaves, training loss). The loss is the Brier score, or the squared "
    "error as a share of the variance. A peer marked > was stopped and is counted as that time."
)


def print_report(rows: list[dict]) -> None:
    against = {"× fastest": None, "× sklearn": "sklearn"}
    for title, section in [("Plain fit", "plain"), ("Plain fit, held-out cells", "held-out")]:
        print_table(title, _fits(by_cell(rows, section), against), FIT_NOTE)
    against = {"× rpart": "rpart", "× grid": "sklearn grid", "× unpruned": "sklearn"}
    print_table("Default fit", _fits(by_cell(rows, "default"), against), FIT_NOTE)
    print_table("Prediction", _predictions(rows), "Trees are fitted to about 20,000 of the rows.")
    print_table(
        "Threads",
        _threads(rows),
        "If two fits at once gain little, the machine was busy and the share says nothing.",
    )
    print_table(
        "Peak memory of a plain fit",
        _memory(by_cell(rows, "plain") | by_cell(rows, "held-out")),
        "MB beyond the input. The allowance is 10 bytes a cell plus 64 a row, after the model.",
    )
    print_table("Scaling", _scaling(rows))
    failed = [row for row in rows if row["status"] == "failed"]
    print_table(
        "Failures",
        [{"Section": r["section"], "Cell": r["cell"], "Learner": r["learner"]} for r in failed],
        "These are missing from the figures below.",
    )
    print_table("Targets", targets.table(rows))


def _entry(row: dict) -> str:
    if row["status"] == "stopped":
        return f"> {duration(row['seconds'])}"
    loss = f", {row['loss']:.3f}" if "loss" in row else ""
    return f"{duration(row['seconds'])} ({row['leaves']:,}{loss})"


def _fits(cells: Cells, against: dict[str, str | None]) -> list[dict]:
    columns = {title: speedup(cells, peer) for title, peer in against.items()}
    return [
        {"Cell": name}
        | {title: figure(ratio[name]) if name in ratio else "" for title, ratio in columns.items()}
        | {learner: _entry(row) for learner, row in cell.items()}
        for name, cell in cells.items()
    ]


def _predictions(rows: list[dict]) -> list[dict]:
    calls = dict.fromkeys((row["case"], row["input"]) for row in rows if "input" in row)
    return [
        {"Call": case, "Input": form} | line
        for case, form in calls
        for line in _fits(by_cell(rows, "predict", case=case, input=form), {"×": "sklearn"})
    ]


def _threads(rows: list[dict]) -> list[dict]:
    cells, table = by_cell(rows, "threads"), []
    for name, share in ratios.thread_efficiency(rows).items():
        row = cells[name]["prunus"]
        one, two, pair = row["one"], row["two"], row["pair"]
        table.append(
            {
                "Cell": name,
                "One thread": duration(one),
                "Two threads (gain)": f"{duration(two)} ({one / two:.2f}×)",
                "Two fits at once (gain)": f"{duration(pair)} ({2 * one / pair:.2f}×)",
                "Share of their gain": f"{share:.0%}",
                "Same tree": row["identical"],
            }
        )
    return table


def _memory(cells: Cells) -> list[dict]:
    return [
        {"Cell": name, "Share of allowance": f"{share:.0%}"}
        | {
            learner: figure(row["peak_bytes"] / 1e6)
            for learner, row in cells[name].items()
            if "peak_bytes" in row
        }
        for name, share in ratios.memory_share(cells).items()
    ]


def _scaling(rows: list[dict]) -> list[dict]:
    time, memory = ratios.growth(rows)
    return [
        {"Cell": name, "× time": figure(ratio)}
        | ({"× memory": figure(memory[name])} if name in memory else {})
        for name, ratio in time.items()
    ]
