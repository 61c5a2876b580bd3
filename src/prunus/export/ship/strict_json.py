"""JSON without NaN or Infinity, and readers that accept only the types that they are asked for."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

_SPECIAL: Mapping[Any, float] = MappingProxyType(
    {None: math.nan, "inf": math.inf, "-inf": -math.inf}
)


def dumps(document: Mapping[str, Any]) -> str:
    """One line for each field of the top two levels, so that files diff well."""
    compact = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
    lines = []
    for key, value in document.items():
        if isinstance(value, dict) and value:
            fields = ",\n".join(f"    {compact(k)}: {compact(v)}" for k, v in value.items())
            lines.append(f"  {compact(key)}: {{\n{fields}\n  }}")
        else:
            lines.append(f"  {compact(key)}: {compact(value)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def loads(text: bytes) -> Any:
    """Parse strictly: no NaN, no Infinity and no repeated key."""
    try:
        return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_unique)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not complete, strict JSON ({error})") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"found {name}")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    check(len(fields) == len(pairs), "an object repeats a key")
    return fields


def check(holds: Any, otherwise: str) -> None:
    """Raise a ValueError unless ``holds`` is true throughout."""
    if not np.all(holds):
        raise ValueError(otherwise)


def field(parent: Any, key: str, *types: type) -> Any:
    """A required field of an object."""
    if type(parent) is not dict or key not in parent:
        raise ValueError(f"the field {key!r} is absent")
    if type(parent[key]) not in types:
        raise ValueError(f"the field {key!r} has the wrong type")
    return parent[key]


def write_array(values: NDArray[Any]) -> list[Any]:
    """A flat list, with null for NaN and strings for the infinities."""
    flat = np.ravel(values)
    items: list[Any] = flat.tolist()
    for index in np.flatnonzero(~np.isfinite(flat)).tolist():
        items[index] = None if math.isnan(items[index]) else str(items[index])
    return items


def read_array(parent: Any, key: str, kind: type, length: int | None = None) -> NDArray[Any]:
    """A list of ``bool``, ``int`` or ``float``."""
    items = field(parent, key, list)
    check(length in (None, len(items)), f"{key!r} has {len(items):,} items instead of {length}")
    types = set(map(type, items))
    if kind is float and types & {str, type(None)} and not types & {list, dict}:
        items = [_SPECIAL.get(item, item) for item in items]
        types = set(map(type, items))
    allowed = {int, float} if kind is float else {kind}
    check(types <= allowed, f"{key!r} holds an item that is no {kind.__name__}")
    return np.array(items, kind)


def write_scalar(value: Any) -> Any:
    """A label or a parameter. Here a string is text, so infinity is wrapped in an object."""
    value = value.item() if isinstance(value, np.generic) else value
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def read_scalar(item: Any) -> Any:
    """The reverse of ``write_scalar``."""
    return float(field(item, "float", str)) if type(item) is dict else item
