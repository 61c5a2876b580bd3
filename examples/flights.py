"""Which flights from New York arrive late? Fit a tree to a raw table and print it."""

from pathlib import Path

import pandas as pd

from prunus import TreeClassifier

flights = pd.read_csv(Path(__file__).with_name("flights.csv"), parse_dates=["date"])
X, y = flights.drop(columns="late"), flights["late"]
model = TreeClassifier(max_leaf_nodes=6).fit(X, y, groups=X["date"].dt.date)
print(model)
