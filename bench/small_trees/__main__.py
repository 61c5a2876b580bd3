"""How good a tree of a few leaves is with `optimize`, and what the search costs.

With no option this writes bench/results/small_trees.json and docs/images/small_trees.png.
"""

from functools import partial

from bench import results
from bench.small_trees import chart, cost, optimal, skill

SECTIONS = {"skill": skill, "optimal": optimal, "cost": cost}


def main() -> None:
    parser = results.command_line(__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, help="run these sections only")
    add("--sets", nargs="+", metavar="NAME", help="use these real sets only")
    add("--time-limit", type=float, default=20, help="seconds for ConTree (default 20)")
    options = parser.parse_args()
    runs = {name: partial(section.run, options) for name, section in SECTIONS.items()}
    reasons = {"only some sets": options.sets}
    path, found = results.run_sections("small_trees", "Small trees", options, runs, reasons)
    for name, section in SECTIONS.items():
        if rows := [row for row in found if row["section"] == name]:
            section.report(rows)
            if section is skill:
                results.save_chart(chart.draw(rows), path)


if __name__ == "__main__":
    main()
