"""Whether prunus.diagnose finds faults that are planted in real sets, and how long it takes.

With no option this writes bench/results/diagnosis.json.
"""

from bench import results
from bench.diagnosis.report import print_report
from bench.diagnosis.sections import SECTIONS, Run


def main() -> None:
    parser = results.command_line(__doc__)
    parser.add_argument("--quick", action="store_true", help="three small sets only")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, help="run these sections only")
    options = parser.parse_args()
    path = options.show
    if path is None:
        run, rows = Run(options.data, options.quick), []
        for name in options.only or SECTIONS:
            results.progress(name)
            rows += [{"section": name} | row for row in SECTIONS[name](run)]
        partial = {"a quick run": options.quick, "only some sections": options.only}
        reasons = partial | {results.OTHER_DATA: options.data}
        path = results.save("diagnosis", rows, reasons, options.output)
    saved = results.load(path)
    results.print_heading("Diagnosis", saved)
    print_report(saved["rows"])


if __name__ == "__main__":
    main()
