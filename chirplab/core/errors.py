"""Errors meant for users: each message names the place and the cure."""

from collections.abc import Collection
from importlib import import_module
from numbers import Integral
from types import ModuleType


class ChirplabError(Exception):
    """A fault that the user can mend. The CLI prints it without a traceback.

    Examples
    --------
    >>> import chirplab
    >>> try:
    ...     chirplab.simulate(agents=0)
    ... except chirplab.ChirplabError as error:
    ...     print(error.exit_code)
    2

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """

    exit_code = 1


class InputError(ChirplabError, ValueError):
    """A file, table or setting that cannot be used.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.InputError.exit_code  # of the command that it stops
    2

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """

    exit_code = 2


class MissingDependencyError(ChirplabError, ImportError):
    """An optional part is not installed.

    Examples
    --------
    >>> import chirplab
    >>> chirplab.MissingDependencyError.exit_code  # of the command that it stops
    1

    References
    ----------
    The manual's page on exit codes, docs/llm.md.
    """


class NotEstimable(Exception):
    """One week or window has no answer. Estimators catch this and put its text in `note`."""


def import_optional(module: str, cure: str) -> ModuleType:
    """Import an optional part, or say in one line how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingDependencyError(f"{module} is not installed. {cure}") from error


def check_count(name: str, value: object, minimum: int = 0) -> int:
    """Return a setting that must be a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    """Return a setting that must be one of `choices`."""
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")
    return value


def check_choices(name: str, values: str | Collection[str], choices: Collection[str]) -> tuple[str, ...]:
    """Return the chosen values, in the order of `choices`."""
    chosen = {
        check_choice(name, value, choices) for value in ([values] if isinstance(values, str) else values)
    }
    if not chosen:
        raise InputError(f"Name at least one {name} from: {', '.join(choices)}.")
    return tuple(choice for choice in choices if choice in chosen)
