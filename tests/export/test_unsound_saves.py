"""What ``load`` would refuse is never written."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from random_trees import as_model, chain

from prunus import load


@pytest.mark.parametrize("field", ["value", "weight", "effective_rows"])
def test_an_unsound_model_leaves_the_earlier_file_in_place(field, tmp_path):
    path, tree = tmp_path / "model.json", chain(2)
    as_model(tree).save(path)
    earlier = path.read_bytes()
    spoilt = getattr(tree.nodes, field).copy()
    spoilt[-1] = np.nan
    with pytest.raises(ValueError, match=f"not saved, as it would not load.*{field}"):
        as_model(replace(tree, nodes=replace(tree.nodes, **{field: spoilt}))).save(path)
    assert path.read_bytes() == earlier


def test_a_mean_that_version_3_rounded_away_is_restored(tmp_path):
    path = Path(__file__).with_name("version_3_wide_weights.json")
    saved, model = json.loads(path.read_text()), load(path)
    nodes, observed = model.tree_.nodes, model.tree_.observed[:, 0]
    assert nodes.value[:, 0].tolist() == saved["nodes"]["value"]
    of_leaves = np.average(observed[nodes.is_leaf], weights=nodes.weight[nodes.is_leaf])
    assert observed[0] == pytest.approx(of_leaves, rel=1e-3, abs=0)
    model.save(tmp_path / "model.json")
    # In today's format, the same figures are refused.
    today = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(today | {"statistics": saved["statistics"]}))
    with pytest.raises(ValueError, match="'capped' is at odds"):
        load(tmp_path / "model.json")
