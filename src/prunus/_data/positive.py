"""Decides which of two labels is the positive one: a class, an event or the treated arm."""

import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

from prunus.tree.wording import label_text

Role = Literal["class", "event", "arm"]

_YES, _NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
# For each role, the words that can only be positive, and those that can only be negative.
_WORDS = {
    "class": (_YES, _NO),
    "event": (
        _YES | {"dead", "died", "death", "deceased", "event", "failed", "failure", "churned"},
        _NO | {"alive", "living", "survived", "censored", "censor", "no event", "active"},
    ),
    "arm": (_YES | {"treated", "treatment"}, _NO),
}
_CONTROLS = {"control", "controls", "ctrl", "placebo", "sham", "untreated", "holdout", "hold-out"}
_NEGATIVE_NAMES = {
    "event": {"cnsr", "cens", "censor", "censored", "censoring", "iscensored", "alive", "isalive"}
    | {"living", "survived", "survivor", "active", "retained", "stayed", "ongoing"}
    | {"eventfree", "diseasefree", "stillcustomer"},
    "arm": _CONTROLS | {"iscontrol", "heldout"},
}
_SHOWN = 5


def plain_positive(labels: Sequence[Any], role: Role) -> int | None:
    """The position of the positive one of two labels; None unless their words leave no doubt."""
    if len(labels) != 2:
        return None
    signs = [sign_of(label, role) for label in labels]
    if role == "arm" and sum(is_control := [_word(label) in _CONTROLS for label in labels]) == 1:
        return is_control.index(False)  # whatever the other arm is called
    return signs.index(1) if sorted(signs) == [-1, 1] else None


def sounds_negative(name: str, labels: Sequence[Any], role: Role) -> bool:
    """Whether a flag of yes and no has a name, such as "alive", by which yes is the negative."""
    parts = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = {*parts, *map("".join, pairwise(parts))}
    is_flag = all(sign_of(label, "class") for label in labels)
    is_negated = words & {"no", "not", "non", "never"}
    return is_flag and bool(
        words & (_WORDS[role][0] - _YES if is_negated else _NEGATIVE_NAMES[role])
    )


def warn_if_renamed(name: str, trained: str, labels: Sequence[Any], role: Role) -> None:
    """If a flag's new name suggests the opposite of its ``labels``, whose last is the positive."""
    is_negative = sounds_negative(name, labels, role)
    is_turned = is_negative != sounds_negative(trained, labels, role)
    if is_turned and is_negative == (sign_of(labels[-1], "class") > 0):
        warnings.warn(
            f"{name!r} is read as {trained!r} was in training, with {labels[-1]!r} for the "
            f"{'event' if role == 'event' else 'treated'}, though its name suggests the opposite. "
            "If so, recode it.",
            stacklevel=2,
        )


def listed(labels: Sequence[Any]) -> str:
    """The first few labels, as Python would write them."""
    return ", ".join(map(repr, labels[:_SHOWN])) + ", ..." * (len(labels) > _SHOWN)


def sign_of(label: Any, role: Role) -> int:
    """1 for a label that plainly says yes, -1 for one that says no, and 0 for any other."""
    positive, negative = _WORDS[role]
    return (_word(label) in positive) - (_word(label) in negative)


def _word(label: Any) -> str:
    return " ".join(label_text(label).lower().replace("_", " ").split())
