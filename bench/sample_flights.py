"""Draw ``examples/flights.csv`` again: ``python -m bench.sample_flights``."""

from pathlib import Path

import numpy as np

from bench.datasets import joined_flights

COLUMNS = [
    "date",
    "weekday",
    "sched_dep_time",
    "carrier",
    "tailnum",
    "origin",
    "dest",
    "distance",
    "plane_year",
    "seats",
    "temp",
    "humid",
    "wind_speed",
    "precip",
    "pressure",
    "visib",
    "late",
]


def main() -> None:
    flights = joined_flights()
    rows = np.random.default_rng(0).choice(len(flights), 20_000, replace=False)
    sample = flights.iloc[rows].sort_values(["date", "sched_dep_time"], kind="stable")
    sample = sample.round({"temp": 0, "humid": 0, "wind_speed": 0})
    sample["late"] = np.where(sample["late"], "yes", "no")
    path = Path(__file__).parents[1] / "examples" / "flights.csv"
    sample[COLUMNS].to_csv(path, index=False, float_format="%g", lineterminator="\n")


if __name__ == "__main__":
    main()
