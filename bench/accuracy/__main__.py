"""Compare each way of pruning, and other tree learners, on clean and noisy real data.

With no option this writes bench/results/accuracy.json and docs/images/accuracy.png.
Any other run is marked as not publishable. See bench/protocol.py for the folds and the noise.
"""

import argparse
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pandas as pd

from bench import datasets, protocol, r_peer, results
from bench.accuracy.methods import CLASSES_ONLY, METHODS
from bench.accuracy.report import OVERALL, draw, print_report, print_targets
from bench.accuracy.scoring import score
from bench.worker import prepare_workers

QUICK_ROWS, ROWS = 1_500, 4_000
R_PACKAGES = {"rpart": "rpart", "ctree": "partykit"}


def parse() -> argparse.Namespace:
    parser = results.command_line(__doc__)
    add = parser.add_argument
    results.add_targets_option(parser)
    add("--rows", type=int, default=ROWS, help=f"the most rows of a set (default {ROWS})")
    add("--quick", action="store_true", help=f"only sets of up to {QUICK_ROWS} rows")
    add("--only", default="", metavar="METHODS", help=f"a regex on: {', '.join(METHODS)}")
    add("--sets", default="", metavar="PATTERN", help="a regex on the names of the sets")
    add("--conditions", nargs="+", choices=protocol.CONDITIONS, default=OVERALL)
    add("--jobs", type=int, default=2, help="processes at a time (default 2)")
    add("--time-limit", type=float, default=120, help="seconds for five folds (default 120)")
    add("--ctree-limit", type=float, default=4, help="the same for slow ctree (default 4)")
    return parser.parse_args()


def _at_most(rows: int, frame: pd.DataFrame) -> pd.DataFrame:
    """The protocol draws its own sample from the largest sets."""
    return (
        frame.sample(rows, random_state=0) if rows < min(len(frame), protocol.MOST_ROWS) else frame
    )


def run(options: argparse.Namespace) -> Iterator[dict]:
    installed = r_peer.versions()
    absent = [method for method, package in R_PACKAGES.items() if package not in installed]
    methods = [name for name in METHODS if re.search(options.only, name) and name not in absent]
    prepare_workers("bench.accuracy.scoring", *["ydf"] * ("ydf CART" in methods))
    limits = {"ctree": options.ctree_limit}
    sets = dict(datasets.load_all(options.data))
    if not options.data:
        sets |= {name: datasets.load(name) for name in datasets.UNSEEN}
    jobs = [
        (
            name,
            _at_most(options.rows, frame),
            condition,
            method,
            limits.get(method, options.time_limit),
        )
        for name, frame in sets.items()
        if re.search(options.sets, name) and (len(frame) <= QUICK_ROWS or not options.quick)
        for condition, method in product(options.conditions, methods)
        if not (method in CLASSES_ONLY and datasets.is_regression(frame["target"]))
        and (method != "ctree" or condition == "clean")  # It takes as long as all the others.
    ]
    with ThreadPoolExecutor(options.jobs) as pool:
        for done, rows in enumerate(pool.map(lambda job: score(*job), jobs), 1):
            if done % 25 == 0:
                results.progress(f"{done} of {len(jobs)} runs")
            yield from rows


def main() -> None:
    options = parse()
    reasons = {
        "only some sets": options.quick or options.sets,
        "only some methods": options.only,
        "only some conditions": not set(options.conditions) >= set(OVERALL),
        "another number of rows": options.rows != ROWS,
        results.OTHER_DATA: options.data,
    }
    path = options.show or results.save("accuracy", list(run(options)), reasons, options.output)
    saved = results.load(path)
    results.print_heading("Accuracy", saved)
    print_report(saved["rows"])
    if options.targets:
        print_targets(saved["rows"])
    if chart := draw(saved):
        results.save_chart(chart, path)


if __name__ == "__main__":
    main()
