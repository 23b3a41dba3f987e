"""The one error that users are meant to see."""

from collections.abc import Collection
from numbers import Integral


class RecoError(Exception):
    """Bad input. The message names the cause and, where there is one, the fix."""


def require_count(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RecoError(f"{name} is {value!r}, but must be a whole number of at least {least}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise RecoError(f"{name} is {value!r}, but must be one of: {', '.join(choices)}.")
