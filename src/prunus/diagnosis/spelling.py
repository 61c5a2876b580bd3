"""Rare levels that are one slip of the hand away from a common one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np

from prunus.tree.labels import as_flag
from prunus.tree.nodes import Integers

_COMMON_ROWS = 10
_LONGEST = 100
_CODE_LENGTH = 3
# A kind of slip is no evidence if it also links this share of the well-used levels to each other.
_CROWDED = 0.15
_WELL_USED = 0.2
_NOT_LETTERS = re.compile(r"[\s_.'-]+")
_DIGITS = re.compile(r"\d+")


class Slip(Enum):
    """A way to mistype, and the most rows that the result may have for one of the right level."""

    FORM = 0.5
    """Other capitals, spaces or hyphens."""
    LENGTH = 0.11
    SWAP = 0.1
    LETTER = 0.05


def misspellings(levels: tuple[Any, ...], counts: Integers) -> dict[int, int]:
    """The code of each misspelt level, with that of the level that was meant."""
    common = np.flatnonzero(counts >= _COMMON_ROWS).tolist()
    if counts[common].sum() < counts.sum() / 2:  # names or IDs, where rare levels are normal
        return {}
    texts = {
        code: level
        for code, level in enumerate(levels)
        if counts[code] and isinstance(level, str) and len(level) <= _LONGEST
    }
    index = defaultdict(list)
    for code in texts.keys() & common:
        for key in _keys(texts[code]):
            index[key].append(code)
    pairs = [
        (code, other, slip)
        for code, text in texts.items()
        for other in {other for key in _keys(text) for other in index.get(key, ())} - {code}
        if (slip := _slip(text, texts[other]))
    ]
    crowded = _crowded(pairs, counts, len(common))
    code_lengths = _code_lengths([texts[code] for code in texts.keys() & common])
    meant: dict[int, int] = {}
    for code, other, slip in sorted(pairs, key=lambda pair: (counts[pair[1]], pair[1])):
        is_rare = counts[code] <= slip.value * counts[other]
        is_code = slip in crowded or (slip is not Slip.FORM and len(texts[code]) in code_lengths)
        if is_rare and not is_code and not _is_variant(texts[code], texts[other], slip):
            meant[code] = other
    return meant


def _form(text: str) -> str:
    """A sign is kept, since "A-" and "-1" are not "A" and "1"."""
    text = text.strip().casefold()
    return text[:1] + _NOT_LETTERS.sub("", text[1:-1]) + text[1:][-1:]


def _keys(text: str) -> Iterator[str]:
    """Two texts that are one slip apart share a key."""
    yield from (text, _form(text))
    yield from (text[:i] + text[i + 1 :] for i in range(len(text)))


def _first_difference(text: str, other: str) -> int:
    differences = (i for i, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differences, min(len(text), len(other)))


def _slip(text: str, other: str) -> Slip | None:
    if _form(text) == _form(other):
        return Slip.FORM
    start = _first_difference(text, other)
    short, long = sorted([text[start:], other[start:]], key=len)
    if len(short) < len(long):
        return Slip.LENGTH if short == long[1:] else None
    if short[1:] == long[1:]:
        return Slip.LETTER
    return Slip.SWAP if short[:2] == long[1::-1] and short[2:] == long[2:] else None


def _crowded(pairs: list[tuple[int, int, Slip]], counts: Integers, n_common: int) -> set[Slip]:
    """The slips that turn real levels into each other, as in a column of codes."""
    linked: dict[Slip, set[int]] = defaultdict(set)
    for code, other, slip in pairs:
        if counts[code] >= max(_COMMON_ROWS, _WELL_USED * counts[other]):
            linked[slip] |= {code, other}
    return {slip for slip, codes in linked.items() if len(codes) > max(_CROWDED * n_common, 2)}


def _code_lengths(common: list[str]) -> set[int]:
    """The lengths of a column's codes, if most levels are so short that they differ by a letter."""
    codes = [text for text in common if len(text) <= _CODE_LENGTH and as_flag(text) is None]
    return set(map(len, codes)) if 2 * len(codes) >= len(common) else set()


def _is_variant(text: str, other: str, slip: Slip) -> bool:
    """Whether two levels differ as the members of a series do: by a number, a sign or a suffix."""
    if slip is Slip.FORM:
        return False
    if _DIGITS.sub("0", text) == _DIGITS.sub("0", other):
        return True
    if slip is Slip.LENGTH:
        # "CWD" beside "WD" is another code, but "WDD" is a slip.
        adds_capital = other.isupper() and len(other) <= _CODE_LENGTH and set(text) > set(other)
        return (adds_capital and text.isupper()) or text.rstrip("+-") == other.rstrip("+-")
    if slip is Slip.SWAP:
        return False
    at = _first_difference(text, other)
    both_capitals = text[at].isupper() and other[at].isupper()
    if len(other) < _CODE_LENGTH:
        return len(other) == 1 or text[at].islower() == other[at].islower()
    if len(other) == _CODE_LENGTH:
        return both_capitals
    return both_capitals and not other.isupper()
