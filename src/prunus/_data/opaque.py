"""Reads Arrow's opaque columns: the bytes of a database's own type, which are not labels."""

from prunus._data.objects import from_objects, unsupported
from prunus._data.raw import Raw

OPAQUE = "arrow.opaque"


def from_opaque(vendor_name: str, type_name: str, items: list[bytes | None]) -> Raw:
    """Read DuckDB's 128-bit integers, which every sum of integers gives, and refuse other types."""
    if vendor_name != "DuckDB" or type_name not in ("hugeint", "uhugeint"):
        raise unsupported(f"{vendor_name}'s {type_name}; cast it in the query")
    signed = type_name == "hugeint"
    return from_objects([x and int.from_bytes(x, "little", signed=signed) for x in items])
