"""Fits on a LocalCluster: peak memory, time against rows, and one tree beside the boosters."""

from itertools import groupby
from operator import itemgetter

from bench import results
from bench.cluster import memory, peers
from bench.cluster.setting import COLUMNS, WORKERS, Shape
from bench.results import duration, figure, print_table, verdict

SPEEDUP, GROWTH = 2, 13  # The targets.
CELLS = [
    (Shape(1_000_000), 8),
    (Shape(1_000_000, classify=False), 8),
    (Shape(1_000_000, few_valued=True), 8),
    (Shape(1_000_000), 12),
    (Shape(3_000_000), 8),
]
QUICK_CELL, GROWING = (Shape(100_000), 8), (Shape(500_000), 8)


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--quick", action="store_true", help="small tables, to check that it runs")
    parser.add_argument("--only", choices=["memory", "peers"], help="run one part")
    results.add_targets_option(parser)
    options = parser.parse_args()
    if options.data:
        parser.error("--data does not apply: all tables here are synthetic")
    path = options.show
    if path is None:
        rows = []
        if options.only != "peers":  # first, so that the client's peak is that of these fits
            rows += memory.measure((0.02, 0.04) if options.quick else (0.1, 1))
        if options.only != "memory":
            rows += peers.measure(
                *(([QUICK_CELL], QUICK_CELL) if options.quick else (CELLS, GROWING))
            )
        partial = {"a quick run": options.quick, "only one part was run": options.only}
        path = results.save("cluster", rows, partial, options.output)
    saved = results.load(path)
    results.print_heading("Dask", saved)
    parts = {name: list(rows) for name, rows in groupby(saved["rows"], itemgetter("part"))}
    report_memory(parts.get("memory", []))
    report_peers(parts.get("peers", []), options.targets)
    report_growth(parts.get("growth", []), options.targets)


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def report_memory(rows: list[dict]) -> None:
    if not rows:
        return
    lines = [
        {
            "rows": f"{row['rows']:,}",
            "Parquet": megabytes(row["file_bytes"]),
            "× memory": figure(row["file_bytes"] / (WORKERS * row["worker_limit"])),
            "time": duration(row["seconds"]),
            "a million rows": duration(row["seconds"] / row["rows"] * 1e6),
            "worker peak": megabytes(row["worker_peak"]),
            "client peak": megabytes(row["client_peak"]),
            "workers lost": row["workers_lost"],
            "leaves": f"{row['leaves']:,}",
            "accuracy": f"{row['accuracy']:.4f}",
        }
        for row in rows
    ]
    note = (
        f"Default settings, {COLUMNS} continuous columns, {WORKERS} workers of one thread and "
        f"{megabytes(rows[0]['worker_limit'])} each, of which imports take "
        f"{megabytes(rows[0]['worker_idle'])}. The client's process also holds the scheduler."
    )
    print_table("Larger than memory", lines, note)


def report_peers(rows: list[dict], targets: bool) -> None:
    lines = []
    cell_of = itemgetter("rows", "few_valued", "classify", "depth")
    for (n_rows, few_valued, classify, depth), cell in groupby(rows, cell_of):
        own, *others = cell
        ratio = min(row["seconds"] for row in others) / own["seconds"]
        lines.append(
            {
                "table": f"{n_rows:,} × {COLUMNS} {'few-valued' if few_valued else 'continuous'}",
                "target": "classes" if classify else "numbers",
                "depth": depth,
                **{row["learner"]: duration(row["seconds"]) for row in (own, *others)},
                "speed-up": f"{ratio:.2f}" + f" ({verdict(ratio >= SPEEDUP)})" * targets,
                "leaves": " / ".join(str(row["leaves"]) for row in (own, *others)),
                "test loss": " / ".join(f"{row['loss']:.4f}" for row in (own, *others)),
            }
        )
    note = (
        f"The plain tree and one boosting round, with at least {peers.MIN_LEAF} rows a leaf. "
        "Binning is timed. The speed-up is over the faster peer."
    )
    print_table("Beside XGBoost and LightGBM", lines, note)


def report_growth(rows: list[dict], targets: bool) -> None:
    if not rows:
        return
    small, large = rows
    ratio = large["seconds"] / small["seconds"]
    line = {f"{row['rows']:,} rows": duration(row["seconds"]) for row in rows}
    line["× time"] = f"{ratio:.1f}" + f" ({verdict(ratio <= GROWTH)})" * targets
    print_table("Ten times the rows", [line], f"The plain tree, to depth {small['depth']}.")


if __name__ == "__main__":
    main()
