"""What lookahead finds, and what it costs.

With no option this writes bench/results/lookahead.json.
"""

from functools import partial

from bench import results
from bench.lookahead import cost, interactions

SECTIONS = {"interactions": interactions, "cost": cost}


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="run these sections only")
    options = parser.parse_args()
    runs = {name: partial(section.run, options) for name, section in SECTIONS.items()}
    _, found = results.run_sections("lookahead", "Lookahead", options, runs, {})
    for name, section in SECTIONS.items():
        if rows := [row for row in found if row["section"] == name]:
            section.report(rows)


if __name__ == "__main__":
    main()
