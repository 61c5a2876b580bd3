"""What lookahead finds, what it costs, and how near it comes to the optimal tree.

With no option this writes bench/results/lookahead.json.
"""

from bench import results
from bench.lookahead import cost, interactions, optimal

SECTIONS = {"interactions": interactions, "cost": cost, "optimal": optimal}


def main() -> None:
    parser = results.command_line(__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, help="run these sections only")
    add("--time-limit", type=float, default=12, help="seconds for the solver (default 12)")
    options = parser.parse_args()
    path = options.show
    if path is None:
        rows = [
            {"section": name} | row
            for name in options.only or SECTIONS
            for row in SECTIONS[name].run(options)
        ]
        reasons = {"only some sections": options.only, results.OTHER_DATA: options.data}
        path = results.save("lookahead", rows, reasons, options.output)
    saved = results.load(path)
    results.print_heading("Lookahead", saved)
    for name, section in SECTIONS.items():
        if rows := [row for row in saved["rows"] if row["section"] == name]:
            section.report(rows)


if __name__ == "__main__":
    main()
