import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from prunus import TreeRegressor
from prunus.tree.table import Table


def test_frames_read_every_kind_of_column_with_its_type():
    table = Table(
        {
            "text": np.array(["a", "b"], object),
            "missing": np.array([None, "b"], object),
            "boxed": np.array([1, 2], object),
            "numbers": [1.5, np.nan],
        }
    )
    assert pl.DataFrame(table).dtypes == [pl.String, pl.String, pl.Int64, pl.Float64]
    assert pd.DataFrame(table).isna().sum().tolist() == [0, 1, 0, 1]


def test_tables_become_frames_that_can_be_written(tmp_path):
    rng = np.random.default_rng(0)
    day, x, town, code = rng.integers(4, size=(4, 400))
    X = pd.DataFrame({"day": pd.to_datetime(day, unit="D"), "x": x, "code": pd.Categorical(code)})
    X["town"] = np.array(list("abcd"))[town]
    y = 8 * (day > 1) + 4 * (x > 1) + 2 * (town == 1) + (code == 2)
    model = TreeRegressor(date_parts=False).fit(X, y)
    assert {"day", "x", "town", "code"} <= set(model.nodes()["feature"])
    for table in (model.nodes(), model.rules(), model.validate(X, y), model.explain(X[:1])):
        pd.testing.assert_frame_equal(table.to_pandas(), pd.DataFrame(table))
        frame = table.to_polars()
        frame.write_parquet(tmp_path / "table.parquet")
        assert (frame.columns, frame.height) == (list(table), table.n_rows)
    assert model.rules().to_polars()["prediction"].to_list() == list(model.rules()["prediction"])
    assert model.nodes().to_polars()["cut"].null_count() > model.get_n_leaves()


def test_it_prints_aligned_with_its_note():
    table = Table({"name": ["a", "東京"], "n": [1, 200], "p": [0.123456, np.nan]}, "A note.")
    assert str(table) == "name    n       p\na       1  0.1235\n東京  200\nA note."


def test_short_decimals_are_not_rounded():
    assert str(Table({"cut": [1016.75, 1016.7512, 2.0]})).split() == ["cut", "1016.75", "1017", "2"]


def test_long_text_is_printed_last_and_whole():
    table = Table({"rule": ["x" * 300, "y"], "n": [1, 20]})
    assert str(table).splitlines() == [" n  rule", " 1  " + "x" * 300, "20  y"]


def test_the_prompt_shortens_a_long_table_and_print_does_not():
    table = Table({"n": np.arange(1000)})
    assert len(str(table).splitlines()) == 1001
    assert repr(table).endswith("59\nThe first 60 of 1,000 rows.")


def test_html_keeps_text_as_text():
    html = Table({"<i>": ["<script>"]}, "<b>")._repr_html_()
    assert not any(tag in html for tag in ("<i>", "<script>", "<b>"))
    assert "&lt;script&gt;" in html


def test_it_shares_no_array_with_its_maker_and_survives_pickling():
    values = np.arange(3)
    table = pickle.loads(pickle.dumps(Table({"n": values}, "note")))
    assert (table.note, table["n"].tolist()) == ("note", [0, 1, 2])
    assert not np.shares_memory(Table({"n": values})["n"], values)


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="equally long"):
        Table({"a": [1], "b": [1, 2]})
