"""The speed results as Markdown tables."""

from bench.results import duration, figure, geomean, print_table
from bench.speed import ratios
from bench.speed.calls import SIZES
from bench.speed.ratios import Cells, by_cell, speedup

FIT_NOTE = (
    "One thread. Median time (leaves, training loss). The loss is the Brier score, or the squared "
    "error as a share of the variance. A peer marked > was stopped and is counted as that time."
)


def print_report(rows: list[dict]) -> None:
    print_table("Summary", _summary(rows), "How many times faster prunus is, on one thread.")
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
        "MB beyond the input.",
    )
    print_table("Scaling", _scaling(rows))
    print_table("Ten times the input of each call", _calls(rows))
    failed = [row for row in rows if row["status"] == "failed"]
    print_table(
        "Failures",
        [{"Section": r["section"], "Cell": r["cell"], "Learner": r["learner"]} for r in failed],
        "These are missing from the figures above.",
    )


def _summary(rows: list[dict]) -> list[dict]:
    plain = by_cell(rows, "plain") | by_cell(rows, "held-out")
    default = by_cell(rows, "default", group="real")
    batch = ("predict", "predict_proba")
    comparisons = {
        "Plain fit, against the fastest peer of each table": speedup(plain),
        "Plain fit, against scikit-learn": speedup(plain, "sklearn"),
        "Default fit, against one unpruned scikit-learn fit": speedup(default, "sklearn"),
        "Default fit, against cross-validated rpart": speedup(default, "rpart"),
        "Default fit, against a scikit-learn grid search": speedup(default, "sklearn grid"),
        "Prediction of an array, against scikit-learn": ratios.prediction(rows, batch, "array"),
        "Prediction of one row, against scikit-learn": ratios.prediction(
            rows, ("one row",), "array"
        ),
    }
    return [
        {"Comparison": name, "Cases": len(found), "Geometric mean": figure(geomean(found.values()))}
        | {"Worst": ratios.extreme(found, min), "Best": ratios.extreme(found, max)}
        for name, found in comparisons.items()
        if found
    ]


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
        {"Cell": name}
        | {
            learner: figure(row["peak_bytes"] / 1e6)
            for learner, row in cells[name].items()
            if "peak_bytes" in row
        }
        for name in ratios.memory_share(cells)
    ]


def _calls(rows: list[dict]) -> list[dict]:
    cells, table = by_cell(rows, "calls"), []
    for name, ratio in ratios.call_growth(rows).items():
        row = cells[name]["prunus"]
        size = "{:,} and {:,} ".format(*SIZES[row["unit"]]) + row["unit"]
        times = {case.capitalize(): duration(row[case]) for case in ("small", "large")}
        table.append({"Call": name, "Input": size} | times | {"× time": figure(ratio)})
    return table


def _scaling(rows: list[dict]) -> list[dict]:
    time, memory = ratios.growth(rows)
    return [
        {"Cell": name, "× time": figure(ratio)}
        | ({"× memory": figure(memory[name])} if name in memory else {})
        for name, ratio in time.items()
    ]
