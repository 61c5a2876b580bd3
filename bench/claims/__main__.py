"""Poisson, gamma and Tweedie trees, and monotone ones, on simulated and real data."""

from functools import partial
from itertools import groupby

from bench import results
from bench.claims import monotone, real, simulated

PARTS = {
    "portfolios": lambda quick: simulated.portfolios(8 if quick else 40),
    "noise": lambda quick: simulated.false_splits(200 if quick else 1000),
    "real": lambda quick: real.held_out_deviance(1 if quick else 3),
    "auc": lambda quick: monotone.auc(1 if quick else 3),
    "time": lambda _: monotone.time_ratios(),
}


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer trials")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="some of the parts")
    options = parser.parse_args()
    runs = {name: partial(part, options.quick) for name, part in PARTS.items()}
    reasons = {"few trials": options.quick}
    _, found = results.run_sections("claims", "Claims and monotone risk", options, runs, reasons)
    for title, rows in groupby(found, lambda row: row.pop("section")):
        results.print_table(title, [{k: _shown(v) for k, v in row.items()} for row in rows])


def _shown(value: object) -> object:
    return f"{value:.4g}" if isinstance(value, float) else value


if __name__ == "__main__":
    main()
