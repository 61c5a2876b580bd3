"""Compare each way of pruning, and other tree learners, on clean and noisy real data.

With no option this writes bench/results/accuracy.json and docs/images/accuracy.png.
Any other run is marked as not publishable. See bench/protocol.py for the folds and the noise.
"""

import argparse
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from bench import datasets, protocol, r_peer, results
from bench.accuracy.methods import CLASSES_ONLY, METHODS
from bench.accuracy.report import OVERALL, draw, print_report
from bench.accuracy.scoring import score
from bench.worker import prepare_workers

QUICK_ROWS = 1_500
R_PACKAGES = {"rpart": "rpart", "ctree": "partykit"}


def parse() -> argparse.Namespace:
    parser = results.command_line(__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help=f"only sets of up to {QUICK_ROWS} rows")
    add("--only", default="", metavar="METHODS", help=f"a regex on: {', '.join(METHODS)}")
    add("--sets", default="", metavar="PATTERN", help="a regex on the names of the sets")
    add("--conditions", nargs="+", choices=protocol.CONDITIONS, default=OVERALL)
    add("--jobs", type=int, default=2, help="processes at a time (default 2)")
    add("--time-limit", type=float, default=120, help="seconds for five folds (default 120)")
    add("--ctree-limit", type=float, default=12, help="the same for slow ctree (default 12)")
    return parser.parse_args()


def run(options: argparse.Namespace) -> Iterator[dict]:
    installed = r_peer.versions()
    absent = [method for method, package in R_PACKAGES.items() if package not in installed]
    methods = [name for name in METHODS if re.search(options.only, name) and name not in absent]
    prepare_workers("bench.accuracy.scoring", *["ydf"] * ("ydf CART" in methods))
    limits = {"ctree": options.ctree_limit}
    jobs = [
        (name, frame, condition, method, limits.get(method, options.time_limit))
        for name, frame in datasets.load_all(options.data)
        if re.search(options.sets, name) and (len(frame) <= QUICK_ROWS or not options.quick)
        for condition, method in product(options.conditions, methods)
        if not (method in CLASSES_ONLY and datasets.is_regression(frame["target"]))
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
        results.OTHER_DATA: options.data,
    }
    path = options.show or results.save("accuracy", list(run(options)), reasons, options.output)
    saved = results.load(path)
    results.print_heading("Accuracy", saved)
    print_report(saved["rows"])
    if chart := draw(saved):
        results.save_chart(chart, path)


if __name__ == "__main__":
    main()
