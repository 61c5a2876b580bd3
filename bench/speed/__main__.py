"""Time prunus beside other tree learners.

With no option this is the full run, held-out cells and all, which writes
bench/results/speed.json and docs/images/speed.png. Any other run is marked as not publishable.
The sections are plain, held-out, default, threads, predict, scaling and calls.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from bench import r_peer, results
from bench.speed import calls, cells, fits, targets
from bench.speed.chart import draw
from bench.speed.predict import predict
from bench.speed.report import print_report
from bench.speed.threads import threads
from bench.worker import WorkerError, prepare_workers

PEERS = ("sklearn", "lightgbm", "xgboost", "ydf", "rpart")


def parse() -> argparse.Namespace:
    parser = results.command_line(__doc__)
    add = parser.add_argument
    results.add_targets_option(parser)
    add("--quick", action="store_true", help="a few small cells")
    add("--only", metavar="PATTERN", help="cells whose section/name matches this regex")
    add("--held-out", action="store_true", help="only the cells that are never tuned on")
    add("--peers", nargs="*", choices=PEERS, help="time these peers only")
    add("--peers-alone", action="store_true", help="do not time prunus")
    add("--reuse", type=Path, metavar="FILE", help="time prunus alone; take peers from FILE")
    return parser.parse_args()


def caveats(options: argparse.Namespace) -> dict[str, object]:
    return {
        "only some cells": options.quick or options.only or options.held_out,
        "only some learners": options.peers is not None or options.peers_alone,
        "the peers' times are from an earlier run": options.reuse,
    }


def chosen(options: argparse.Namespace) -> Iterator[tuple[str, Callable, cells.Cell]]:
    sections = {
        "plain": (fits.plain, cells.plain_cells(options.data)),
        "default": (fits.default, cells.default_cells(options.data)),
        "predict": (predict, cells.predict_cells(options.data)),
        "threads": (threads, (*cells.THREADS, *cells.THREADS_DEFAULT)),
        "scaling": (fits.scaling, cells.SCALING),
        "calls": (calls.call, calls.CELLS),
    }
    if options.held_out:
        sections.clear()
    if options.held_out or not any(caveats(options).values()):
        sections["held-out"] = fits.plain, cells.HELD_OUT
    for section, (measure, listed) in sections.items():
        for cell in listed:
            matches = re.search(options.only or "", f"{section}/{cell.name}")
            if matches and (cell.quick or not options.quick):
                yield section, measure, cell


def learners(options: argparse.Namespace) -> set[str]:
    wanted = set() if options.reuse else set(PEERS if options.peers is None else options.peers)
    if "rpart" not in r_peer.versions():
        wanted.discard("rpart")
    return wanted if options.peers_alone else wanted | {"prunus"}


def run(options: argparse.Namespace) -> Iterator[dict]:
    wanted, start = learners(options), perf_counter()
    prepare_workers("bench.speed.fits", *wanted - {"rpart"})
    earlier = results.load(options.reuse)["rows"] if options.reuse else []
    for section, measure, cell in chosen(options):
        results.progress(f"{perf_counter() - start:5.0f} s  {section}/{cell.name}")
        key = {"section": section, "cell": cell.name, "group": cell.group}
        with TemporaryDirectory() as folder:
            try:
                yield from (key | row for row in measure(cell, wanted, Path(folder)))
            except WorkerError as error:
                results.progress(str(error))
                yield key | {"learner": "prunus", "status": "failed"}
        yield from (r for r in earlier if r["learner"] != "prunus" and key.items() <= r.items())


def main() -> None:
    options = parse()
    reasons = caveats(options) | {results.OTHER_DATA: options.data}
    path = options.show or results.save("speed", list(run(options)), reasons, options.output)
    saved = results.load(path)
    results.print_heading("Speed", saved)
    print_report(saved["rows"])
    if options.targets:
        results.print_table("Targets", targets.table(saved["rows"]))
    if figure := draw(saved):
        results.save_chart(figure, path)


if __name__ == "__main__":
    main()
