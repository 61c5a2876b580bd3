"""A column as it arrived, in one form for every library, before it meets a schema."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta, timezone
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from prunus.tree.labels import EXACT_INTEGERS, MISSING
from prunus.tree.periods import Period
from prunus.tree.zones import find_zone

Array = NDArray[Any]
RawKind = Literal["number", "boolean", "datetime", "duration", "text", "category", "ordered"]

FEW_ROWS = 64
"""Up to here a Python loop beats the fixed cost of a frame library's kernels."""
UNNAMED_ZONE = "unnamed"
"""A zone whose clocks change by rules that cannot be looked up, such as dateutil's ``tzlocal``."""


@dataclass(slots=True)
class Raw:
    """Numbers (NaN if missing) or, if there are ``labels``, positions in them (-1 if missing).

    Times are microseconds. Labels are plain scalars, may repeat, and need not all occur.
    ``text`` is a category that the user did not declare as one. If missing values forced integers
    into floats, ``exact`` lists the originals, since IDs above 2**53 must stay distinct labels.
    ``is_sorted`` promises text labels that are distinct, in order and all in use.
    """

    kind: RawKind
    values: Array
    labels: list[Any] | None = None
    time_zone: str | None = None
    exact: Callable[[], list[Any]] | None = None
    is_sorted: bool = False
    time_of_day: bool = False
    period: Period | None = None

    def missing(self) -> NDArray[np.bool_]:
        """Which rows have no value."""
        return np.isnan(self.values) if self.labels is None else self.values < 0

    def is_empty(self) -> bool:
        """Whether no row has a value."""
        if len(self.values):
            first = self.values[0]
            if first == first and (self.labels is None or first >= 0):
                return False
        return bool(self.missing().all())


def code_dtype(n_levels: int) -> type[np.signedinteger[Any]]:
    """The narrowest type that holds the codes of so many levels."""
    return np.int8 if n_levels <= 2**7 else np.int16 if n_levels <= 2**15 else np.int32


def recode(codes: Array, new_codes: list[int] | Array, n_levels: int) -> Array:
    """Replace each code by its entry in ``new_codes``, and keep missing values missing."""
    table = np.empty(len(new_codes) + 1, code_dtype(n_levels))
    table[:-1], table[-1] = new_codes, MISSING
    return table.take(codes)


def drop_labels(codes: Array, keep: NDArray[np.bool_]) -> Array:
    """Renumber the labels to keep; the rows of the others become missing."""
    return recode(codes, np.where(keep, keep.cumsum() - 1, MISSING), int(keep.sum()))


def sample_ids(ids: Array) -> tuple[Array, Array]:
    """Codes for the small integer ids that occur, and for each code one row that has it."""
    row_of = np.full(int(ids.max()) + 2, -1)
    row_of[ids] = np.arange(len(ids))
    occurs = row_of[:-1] >= 0
    return drop_labels(ids, occurs), row_of[:-1][occurs]


def compact(codes: Array) -> tuple[Array, Array]:
    """Renumber the codes that occur, and list them, so that unused labels need not be read."""
    if len(codes) == 1 and codes[0] >= 0:
        return np.zeros(1, np.intp), codes
    if len(codes) > FEW_ROWS and codes.max() < len(codes):  # faster than sorting
        new_codes, rows = sample_ids(codes)
        return new_codes, codes[rows]
    used, positions = np.unique(codes, return_inverse=True)
    return positions - int(MISSING in used[:1]), used[used >= 0]


def from_times(values: Array, time_zone: str | None = None) -> Raw:
    """Read datetime64 or timedelta64 values of any unit."""
    if values.dtype.kind == "m":
        return Raw("duration", values / np.timedelta64(1, "us"))
    microseconds = values.astype("datetime64[us]", copy=False).view(np.int64).astype(np.float64)
    microseconds[np.isnat(values)] = np.nan
    return Raw("datetime", microseconds, time_zone=time_zone)


def zone_name(zone: Any) -> str | None:
    """The IANA name of a tzinfo or a zone string, its fixed offset, or ``UNNAMED_ZONE``."""
    if zone is None:
        return None
    if isinstance(zone, str):
        # Arrow writes dateutil's zones by their files.
        name = zone.rpartition("zoneinfo/")[2].removeprefix("dateutil/")
        return zone_name(find_zone(name)) if name.startswith(("+", "-")) else name
    for attribute in ("key", "zone", "_filename"):  # of zoneinfo, pytz and dateutil
        name = (getattr(zone, attribute, None) or "").rpartition("zoneinfo/")[2]
        if name[:1].isalpha():
            return name
    if (offset := zone.utcoffset(None)) is None:
        return UNNAMED_ZONE
    return timezone(offset).tzname(None).removeprefix("UTC") or "UTC"


def factorize_numbers(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values of a non-empty array without NaN, and each row's position."""
    low, high = values.min().item(), values.max().item()
    if high - low <= len(values) + 256 and -(2**31) < low <= high < 2**31:
        integers = values.astype(np.intp, copy=False)
        if values.dtype.kind != "f" or (integers == values).all():
            offsets = integers - int(low) if low else integers
            occurs = np.ones(int(high - low) + 1, bool)
            if len(occurs) > 2:
                occurs = np.bincount(offsets) > 0
            distinct = (occurs.nonzero()[0] + int(low)).astype(values.dtype)
            if len(distinct) == len(occurs):
                return distinct, offsets
            return distinct, (occurs.cumsum() - 1).astype(code_dtype(len(distinct))).take(offsets)
    return np.unique(values, return_inverse=True)


def labelled(raw: Raw) -> tuple[Array, list[Any]]:
    """Codes and labels for a column of any kind. Times are labelled by their text."""
    if raw.labels is not None:
        return raw.values, raw.labels
    if raw.is_empty():
        return np.full(len(raw.values), MISSING, np.int8), []
    present = ~raw.missing()
    values = raw.values[present]
    if len(values) == len(present) <= FEW_ROWS and raw.exact is None:
        return np.arange(len(values)), _as_labels(values, raw)
    if raw.exact is not None and np.abs(values).max() >= EXACT_INTEGERS:
        values = np.array(raw.exact(), object)[present]
        distinct, positions = np.unique(values, return_inverse=True)
    else:
        distinct, positions = factorize_numbers(values)
    codes = np.full(len(present), MISSING, code_dtype(len(distinct)))
    codes[present] = positions
    return codes, _as_labels(distinct, raw)


def _as_labels(distinct: Array, raw: Raw) -> list[Any]:
    if raw.kind == "duration":
        return [str(timedelta(microseconds=value)) for value in distinct.tolist()]
    if raw.kind == "datetime":
        times = distinct.astype(np.int64).view("datetime64[us]")
        texts = [str(text) for text in np.datetime_as_string(times, "auto")]
        if raw.time_zone is None:
            return texts
        return [text + ("Z" if "T" in text else "T00:00Z") for text in texts]
    labels: list[Any] = (distinct.astype(bool) if raw.kind == "boolean" else distinct).tolist()
    return labels


def from_dictionary(codes: Array, dictionary: Raw, *, ordered: bool) -> Raw:
    """Read a declared category: positions (-1 if missing) in a column of its possible values."""
    entries, labels = labelled(dictionary)
    if entries.tolist() != list(range(len(labels))):
        present = entries >= 0
        labels = [labels[entry] for entry in entries[present].tolist()]
        codes = drop_labels(codes, present)
    return Raw("ordered" if ordered else "category", codes, labels)
