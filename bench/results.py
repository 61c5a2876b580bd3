"""Saving results with their hardware and versions, and printing them as Markdown."""

import argparse
import json
import math
import os
import platform
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean

from bench import r_peer

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "bench" / "results"
OTHER_DATA = "the real sets are not the packaged ones"
PACKAGES = (
    "prunus numpy pandas polars scikit-learn lightgbm xgboost xgboost-cpu ydf pycontree causalml "
    "scikit-survival imodels interpret-core"
)


def command_line(description: str) -> argparse.ArgumentParser:
    """A parser with the options that the benchmarks share."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="Parquet files to use as the real sets")
    add("--show", type=Path, metavar="FILE", help="report saved results and run nothing")
    add("--output", type=Path, metavar="FILE", help="where to save the results")
    return parser


def add_targets_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--targets", action="store_true", help="print the project's targets too")


def save(name: str, rows: list[dict], reasons: dict[str, object], path: Path | None) -> Path:
    """Write the results, apart from the published ones if any of ``reasons`` holds."""
    caveats = [reason for reason, holds in reasons.items() if holds]
    path = path or (RESULTS / "scratch" if caveats else RESULTS) / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    head = json.dumps({"not_publishable": caveats, "environment": environment()})[:-1]
    lines = ",\n".join(json.dumps({k: _rounded(v) for k, v in row.items()}) for row in rows)
    path.write_text(f'{head},\n"rows": [\n{lines}\n]}}\n')
    progress(f"Saved {path}")
    return path


def run_sections(
    name: str, title: str, options: argparse.Namespace, sections: dict[str, Callable], reasons: dict
) -> tuple[Path, list[dict]]:
    """Run and save the ``--only`` sections, or else all, unless ``--show`` names saved ones.

    This prints the heading, and returns the file and its rows.
    """
    path = options.show
    if path is None:
        rows = []
        for section in options.only or sections:
            progress(section)
            rows += [{"section": section} | row for row in sections[section]()]
        reasons = reasons | {"only some sections": options.only, OTHER_DATA: options.data}
        path = save(name, rows, reasons, options.output)
    saved = load(path)
    print_heading(title, saved)
    return path, saved["rows"]


def load(path: Path) -> dict:
    return json.loads(path.read_text())


def print_heading(title: str, results: dict) -> None:
    print(f"# {title}\n")
    if results["not_publishable"]:
        print(f"**Not publishable: {'; '.join(results['not_publishable'])}.**\n")
    print(", ".join(f"{name} {value}" for name, value in results["environment"].items()))


def save_chart(figure, results_path: Path) -> None:
    """The published results draw the docs' picture; any others get theirs beside them."""
    path = results_path.with_suffix(".png")
    if path.resolve().parent == RESULTS.resolve():
        path = ROOT / "docs" / "images" / path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
    progress(f"Drew {path}")


def environment() -> dict[str, str | int]:
    found = {"CPU": _processor(), "cores": os.cpu_count(), "system": platform.system()}
    found["Python"] = platform.python_version()
    for package in PACKAGES.split():
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found | r_peer.versions()


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.processor()} ({platform.machine()})"


def _rounded(value: object) -> object:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def geomean(values: Iterable[float]) -> float:
    values = list(values)
    return geometric_mean(values) if values else math.nan


def figure(value: float) -> str:
    """Three significant digits, with no exponent for large numbers."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_table(title: str, rows: list[dict], note: str = "") -> None:
    if not rows:
        return
    header = list(dict.fromkeys(name for row in rows for name in row))
    lines = [header, *([str(row.get(name, "")) for name in header] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n" + (f"\n{note}\n" if note else ""))
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
