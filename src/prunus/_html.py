"""HTML from the templates in ``_templates``, which escape every value that they are given."""

from functools import cache
from typing import Any


def render(template: str, **values: Any) -> str:
    """Fill in a template."""
    return str(_environment().get_template(template).render(values))


@cache
def _environment() -> Any:
    import jinja2  # on first use, so that importing prunus stays quick

    loader = jinja2.PackageLoader("prunus", "_templates")
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
