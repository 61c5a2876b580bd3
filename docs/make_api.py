"""Writes api.md from the docstrings: python docs/make_api.py."""

import inspect
import re
from pathlib import Path

import prunus
from prunus import pruning
from prunus.diagnosis import Diagnosis
from prunus.tree.table import Table
from prunus.tree.tree import Node

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`docs/make_api.py` writes this page from the docstrings. The estimators also have scikit-learn's
`score`, `get_params` and `set_params`."""


def as_markdown(docstring):
    """Numpydoc sections as lists, and examples as code."""
    text, *parts = re.split(r"\n\n(\w+)\n-+\n", docstring.replace("``", "`"))
    blocks = [text]
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body}\n```")
            continue
        items = re.findall(r"^(\S.*)((?:\n .*)*)", body, flags=re.MULTILINE)
        lines = [f"- `{head}` {' '.join(rest.split())}".rstrip() for head, rest in items]
        blocks += [f"**{title}**", "\n".join(lines)]
    return "\n\n".join(blocks)


def entry(level, name, item, call=True):
    if call and callable(item):
        parameters = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(item).parameters.values()
            if parameter.name != "self"
        ]
        name += str(inspect.Signature(parameters))
    return f"{'#' * level} `{name}`\n\n{as_markdown(inspect.getdoc(item))}"


def members(cls):
    """The public methods and properties that prunus defines."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("prunus")]
    found = {name: item for base in reversed(own) for name, item in vars(base).items()}
    return [
        entry(3, name, item)
        for name, item in sorted(found.items())
        if not re.match(r"_|set_|score$", name)
        and (inspect.isfunction(item) or isinstance(item, property))
    ]


def page():
    parts = [INTRODUCTION]
    for name in ("TreeClassifier", "TreeRegressor", "UpliftTree", "load", "diagnose"):
        parts.append(entry(2, f"prunus.{name}", getattr(prunus, name)))
    parts += ["## Methods of the estimators", *members(prunus.TreeClassifier)]
    shared = members(prunus.TreeClassifier)
    for cls in (prunus.SurvivalTree, prunus.UpliftTree):
        parts.append(entry(2, f"prunus.{cls.__name__}", cls))
        parts += [text for text in members(cls) if text not in shared]
    parts += ["## Methods of `UpliftTree`"]
    parts += [entry(3, name, getattr(prunus.UpliftTree, name)) for name in ("fit", "score")]
    for cls in (prunus.TreeSumRegressor, prunus.TreeSumClassifier):
        parts.append(entry(2, f"prunus.{cls.__name__}", cls))
        parts += [text for text in members(cls) if text not in shared]
        shared += members(cls)
    parts += [entry(2, f"prunus.pruning.{n}", getattr(pruning, n)) for n in pruning.__all__]
    for cls in (Table, Diagnosis, Node):
        parts += [entry(2, cls.__name__, cls, call=False), *members(cls)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
