"""Prints each section's rows, and then the targets."""

from collections.abc import Iterator

import pandas as pd

from bench import results
from bench.diagnosis.sections import SECONDS_ALLOWED

HEADINGS = {
    "leaks": (
        "Leaks",
        "Whether each planted kind is found. false counts the columns that are called leaks in the "
        "untouched set, or after a merely strong column is added.",
    ),
    "copies": (
        "Repeated rows",
        "The share of planted copies that are named. untouched is the share of rows named before.",
    ),
    "zeros": (
        "Zero as a code",
        "The share of spoilt measurements whose zeros are all found, and the number of other "
        "columns whose zeros are called codes.",
    ),
    "cells": (
        "Corrupted fields",
        "untouched is the share of cells flagged before anything is planted. Precision and recall "
        "are for gross errors in 5% of the rows, and a flag on any other cell counts as false. The "
        "rest are recalls by kind; tenfold, hundredth and out of place are subtle, and run apart.",
    ),
    "labels": (
        "Wrong labels",
        "AUC and average precision for 10% flipped labels. tree and boosting are cleanlab over a "
        "tuned scikit-learn tree and over histogram boosting. prunus is timed for its fit and all "
        "of its diagnosis.",
    ),
    "amount": ("Too little data", ""),
    "missing": (
        "Missing attributes",
        "The share of the first unexplained leaf that lies in the segment, a third of the rows.",
    ),
    "columns": ("Irrelevant attributes", "The shares of planted columns that are called relevant."),
    "drift": (
        "Change over time",
        "shuffled and mix are false alarms in 40 and 10 trials. found and placed are for 10 "
        "planted changes, half of them with time among the tree's columns.",
    ),
    "speed": ("Speed", "ratio compares with a tenth of the rows."),
}


def print_report(rows: list[dict]) -> None:
    targets = []
    for section, (title, note) in HEADINGS.items():
        own = [
            {k: v for k, v in r.items() if k != "section"} for r in rows if r["section"] == section
        ]
        results.print_table(title, [{k: _shown(v) for k, v in row.items()} for row in own], note)
        if own:
            targets += _targets(section, pd.DataFrame(own).set_index("set"))
    results.print_table("Targets", targets)


def _shown(value: object) -> object:
    return results.figure(value) if isinstance(value, float) else value


def _target(measure: str, figures: pd.Series, least=None, most=None, each=False) -> dict:
    """Judged by the mean over the sets, or by ``each``. Sets that fall short are always named."""
    figures = figures.dropna().astype(float)
    worst = figures.min() if most is None else figures.max()
    figure = worst if each else figures.mean()
    low, high = (least, float("inf")) if most is None else (0, most)
    return {
        "Measure": f"{measure}, {'worst' if each else 'mean'}",
        "Target": f"at least {least:g}" if most is None else f"at most {most:g}",
        "Figure": results.figure(figure),
        "Verdict": results.verdict(low <= figure <= high),
        "Sets that fall short": ", ".join(figures.index[~figures.between(low, high)]),
    }


def _targets(section: str, table: pd.DataFrame) -> Iterator[dict]:
    match section:
        case "leaks":
            planted = table.drop(columns=["rows", "false"])
            yield _target("Leaks: found", planted.mean(axis="columns"), least=0.9)
            yield _target("Leaks: false", table["false"], most=0, each=True)
        case "copies":
            planted = table.drop(columns=["rows", "untouched"])
            yield _target("Copies: found", planted.mean(axis="columns"), least=0.9)
        case "zeros":
            yield _target("Zero codes: found", table["found"], least=0.9)
        case "cells":
            yield _target("Cells: precision", table["precision"], least=0.8)
            yield _target("Cells: recall", table["recall"], least=0.8)
            yield _target(
                "Cells: flagged when untouched", table["untouched"], most=0.005, each=True
            )
        case "labels":
            for measure, name in (("auc", "AUC"), ("ap", "average precision")):
                lead = table[f"prunus {measure}"] - table[f"tree {measure}"]
                yield _target(f"Labels: lead in {name} over cleanlab's tree", lead, least=0)
            ratio = table["prunus seconds"] / table["tree seconds"]
            yield _target("Labels: time against cleanlab's tree", ratio, most=1)
        case "amount":
            right = table["too little"] == table["expected"]
            yield _target("Too little data: right answer", right, least=1, each=True)
        case "missing":
            yield _target("Missing attributes: in the segment", table["in_segment"], least=0.9)
        case "columns":
            yield _target("Columns: noise called relevant", table["noise"], most=0.05)
            yield _target("Columns: real ones found", table["real"], least=0.95)
        case "drift":
            yield _target("Drift: false alarms, time shuffled", table["shuffled"], most=0.05)
            yield _target("Drift: false alarms, mix shifted", table["mix"], most=0.05)
            yield _target("Drift: found and placed", table["placed"], least=0.9)
        case "speed":
            for name in table.index.intersection(list(SECONDS_ALLOWED)):
                seconds = table["seconds"][[name]]
                yield _target(f"Seconds on {name}", seconds, most=SECONDS_ALLOWED[name], each=True)
            yield _target("Cost of ten times the rows", table["ratio"], most=15, each=True)
