"""The one error that users are meant to see."""

from collections.abc import Collection
from importlib import import_module
from numbers import Integral
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reco.arrays import Array


class RecoError(Exception):
    """Bad input. The message names the cause and, where there is one, the fix."""


def require_count(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RecoError(f"{name} is {value!r}, but must be a whole number of at least {least}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise RecoError(f"{name} is {value!r}, but must be one of: {', '.join(choices)}.")


def require_numbers(name: str, value: Any, count: int | None = None, broadcast: bool = False) -> "Array":
    """`value` as `count` finite floats, or as many as it has. With `broadcast`, one number stands for all."""
    import numpy as np  # not at the top, where it would slow `reco --help`

    try:
        numbers = np.asarray(value)
    except ValueError:
        numbers = np.empty(0)
    if broadcast and numbers.ndim == 0:
        numbers = np.repeat(numbers, count or 1)
    elif broadcast and count == 1:
        numbers = np.empty(0)
    if (
        numbers.dtype.kind in "iuf"
        and numbers.shape == (count or numbers.size or 1,)
        and np.isfinite(numbers).all()
    ):
        return numbers.astype(float)
    wanted = (
        "a finite number" if count == 1 else f"{'one or ' * broadcast}{count or 'a list of'} finite numbers"
    )
    raise RecoError(f"{name} is {value!r}, but must be {wanted}.")


def require_number(name: str, value: Any, positive: bool = False) -> float:
    (number,) = require_numbers(name, value, 1, broadcast=True)
    if positive and number <= 0:
        raise RecoError(f"{name} is {value!r}, but must be above 0.")
    return float(number)


def require_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise RecoError(
            f'{purpose} needs {module}. In the repository, run: pip install ".[{extra}]"'
        ) from error
