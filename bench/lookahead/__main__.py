"""What lookahead finds, and what it costs.

With no option this writes bench/results/lookahead.json.
"""

from bench import results
from bench.lookahead import cost, interactions

SECTIONS = {"interactions": interactions, "cost": cost}


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="run these sections only")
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
