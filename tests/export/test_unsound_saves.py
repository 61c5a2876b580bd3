"""What ``load`` would refuse is never written."""

from dataclasses import replace

import numpy as np
import pytest
from random_trees import as_model, chain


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
