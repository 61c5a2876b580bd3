"""Whether prunus.diagnose finds faults that are planted in real sets, and how long it takes.

With no option this writes bench/results/diagnosis.json.
"""

from functools import partial

from bench import results
from bench.diagnosis.report import print_report
from bench.diagnosis.sections import SECTIONS, Run


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--quick", action="store_true", help="three small sets only")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="run these sections only")
    options = parser.parse_args()
    run = Run(options.data, options.quick)
    runs = {name: partial(section, run) for name, section in SECTIONS.items()}
    reasons = {"a quick run": options.quick}
    print_report(results.run_sections("diagnosis", "Diagnosis", options, runs, reasons)[1])


if __name__ == "__main__":
    main()
