"""The fields of a saved model, as types that msgspec checks; see docs/saved-format.md."""

import json
import math
from typing import Annotated, Any, Literal, NoReturn

import numpy as np
from msgspec import Meta, Struct, convert, structs
from numpy.typing import NDArray

from prunus._data.limits import MAX_COLUMNS
from prunus._targets.survival.curves import MOST_KNOTS
from prunus.tree.periods import Period
from prunus.tree.schema import DatePart, Kind

FORMAT, VERSION = "prunus", 4

# JSON has no NaN or infinity. In a list of floats they are null and text; among labels, an object.
JsonFloats = list[float | Literal["inf", "-inf"] | None]
Amounts = list[Annotated[float, Meta(ge=0)]]
Shares = list[Annotated[float, Meta(ge=0, le=1)]]
Sizes = list[Annotated[float, Meta(gt=0)]]
Counts = list[Annotated[int, Meta(ge=0)]]
Positions = list[Annotated[int, Meta(ge=-1)]]
Lengths = list[Annotated[int, Meta(gt=0, le=MOST_KNOTS)]]
_DTYPES: dict[Any, type] = {Counts: int, Positions: int, list[bool]: bool}


class Infinity(Struct):
    float: Literal["inf", "-inf"]


JsonLabels = list[str | bool | int | float | Infinity]


class SavedColumn(Struct):
    name: str
    kind: Kind
    levels: JsonLabels
    time_zone: str | None
    time_of_day: bool = False
    period: Period | None = None
    parts: tuple[DatePart, ...] = ()
    missing_share: Annotated[float, Meta(ge=0, le=1)] | None = None


class SavedTarget(Struct):
    name: str
    classes: Annotated[JsonLabels, Meta(min_length=1)] | None
    dtype: Annotated[str, Meta(pattern=r"^(object|str|bool|(u?int|float)\d\d?)$")] = "object"
    costs: Amounts | None = None
    nonnegative: bool = False
    duration: bool = False
    positive: Annotated[int, Meta(ge=0)] | None = None
    learnt: dict[str, Any] = {}


class SavedNodes(Struct):
    left: Positions
    right: Positions
    number: Counts
    feature: Positions
    cut: JsonFloats
    missing_left: list[bool]
    level_count: Counts
    forced: list[bool]
    statistic: JsonFloats
    log_p: JsonFloats
    stop: Counts
    rows: Amounts
    weight: Amounts
    effective_rows: Amounts
    value: list[float]
    levels: Counts
    has_missing: list[bool]
    reliability: Shares
    kept: Shares
    evidence: Amounts
    design_effect: Sizes
    is_flag: list[bool]
    left_count: Counts
    left_levels: Counts


class SavedPath(Struct):
    alpha: Annotated[JsonFloats, Meta(min_length=1)]
    leaves: Counts
    train_loss: JsonFloats
    expected_loss: JsonFloats
    validation_loss: JsonFloats
    validation_se: JsonFloats
    chosen: list[bool]


class Header(Struct):
    format: Literal["prunus"]
    version: int


class SavedFit(Header, kw_only=True):
    estimator: str
    parameters: dict[str, Any]
    named: bool
    columns: Annotated[list[SavedColumn], Meta(min_length=1)]
    target: SavedTarget
    weight_unit: Annotated[float, Meta(gt=0)]
    notes: list[str]
    width: Annotated[int, Meta(gt=0, le=MAX_COLUMNS)] | None = None


class SavedModel(SavedFit, kw_only=True):
    smoothing: Annotated[float, Meta(ge=0)] | Literal["auto"]
    nodes: SavedNodes
    statistics: dict[str, list[float]]
    lengths: dict[str, Lengths] = {}
    next_number: Annotated[int, Meta(lt=2**62)]
    pruning_path: SavedPath | None


class SavedTree(Struct, tag="tree"):
    nodes: SavedNodes
    statistics: dict[str, list[float]]
    lengths: dict[str, Lengths] = {}


class SavedSlope(Struct, tag="slope"):
    column: Annotated[int, Meta(ge=0)]
    start: float
    stop: float
    is_log: bool
    centre: float
    spread: Annotated[float, Meta(gt=0)]
    effect: float
    low: float
    high: float
    p_value: Annotated[float, Meta(ge=0, le=1)]
    rows: Annotated[float, Meta(ge=0)]
    evidence: Annotated[float, Meta(ge=0)]


class SavedSum(SavedFit, kw_only=True):
    parts: Annotated[list[SavedTree | SavedSlope], Meta(min_length=1)]
    deciles: SavedTree
    expected: list[float]


def dumps(fields: dict[str, Any]) -> str:
    """One line for each field of the top two levels, so that files diff well."""
    compact = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
    lines = []
    for key, value in ({"format": FORMAT, "version": VERSION} | fields).items():
        if isinstance(value, dict) and value:
            inner = ",\n".join(f"    {compact(k)}: {compact(v)}" for k, v in value.items())
            lines.append(f"  {compact(key)}: {{\n{inner}\n  }}")
        elif isinstance(value, list) and key == "parts":
            inner = ",\n".join(f"    {compact(part)}" for part in value)
            lines.append(f"  {compact(key)}: [\n{inner}\n  ]")
        else:
            lines.append(f"  {compact(key)}: {compact(value)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def parse(content: bytes) -> tuple[int, dict[str, Any]]:
    """A file's version, and its fields as they stand."""
    document = json.loads(content, parse_constant=_refuse, parse_float=_finite)
    version = convert(document, Header).version
    check(1 <= version <= VERSION, f"it is of version {version}; this prunus reads 1 to {VERSION}")
    return version, document


def _refuse(number: str) -> NoReturn:
    raise ValueError(f"it holds {number}, which is not strict JSON")


def _finite(number: str) -> float:
    return float(number) if math.isfinite(float(number)) else _refuse(number)


def check(holds: Any, otherwise: str) -> None:
    """Raise a ValueError unless ``holds`` is true throughout."""
    if not np.all(holds):
        raise ValueError(otherwise)


def write_array(values: NDArray[Any]) -> list[Any]:
    """A flat list, with null for NaN and text for the infinities."""
    flat = np.ravel(values)
    items: list[Any] = flat.tolist()
    for index in np.flatnonzero(~np.isfinite(flat)).tolist():
        items[index] = None if math.isnan(items[index]) else str(items[index])
    return items


def read_arrays(lists: Struct) -> dict[str, NDArray[Any]]:
    """Each list of a checked object as an array."""
    return {
        field.name: np.array(getattr(lists, field.name), _DTYPES.get(field.type, float))
        for field in structs.fields(lists)
    }


def write_scalar(value: Any) -> Any:
    """A label or a parameter."""
    value = value.item() if isinstance(value, np.generic) else value
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value
