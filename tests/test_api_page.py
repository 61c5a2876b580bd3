import runpy

from oracles import ROOT


def test_the_reference_matches_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/make_api.py"
