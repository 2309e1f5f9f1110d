"""How a dataclass of options becomes a command's flags."""

from typing import Any, Self

from cyclopts import Parameter

# A shell expands logs/*.csv into several words after one flag.
FLAGS = Parameter(name="*", consume_multiple=True, negative=())


class OnlyNamed:
    """Mixed into options so that a command learns which flags were typed. The study checks them."""

    named: dict[str, Any]

    def __new__(cls, **named: Any) -> Self:
        flags = super().__new__(cls)
        object.__setattr__(flags, "named", named)
        return flags

    def __post_init__(self) -> None:
        pass


def named(flags: OnlyNamed | None) -> dict[str, Any]:
    return flags.named if flags else {}
