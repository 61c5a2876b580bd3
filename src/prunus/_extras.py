"""Optional dependencies, imported on use."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import ``module``, or say which extra of prunus provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}. Install prunus with its {extra!r} extra: "
            f"prunus[{extra}]."
        ) from error
