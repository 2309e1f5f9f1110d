"""Reads an ergm term as a name and literal values, so that no user's text is ever run in R."""

import ast
from dataclasses import dataclass

from chirplab.core.errors import InputError

Literal = bool | int | float | str
_TRUTHS = {"TRUE": True, "FALSE": False, "T": True, "F": False}


@dataclass(frozen=True)
class ErgmTerm:
    """Each argument is a name, "" if it has none, and the elements of an R vector."""

    name: str
    arguments: tuple[tuple[str, tuple[Literal, ...]], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "ErgmTerm":
        try:
            match ast.parse(text.strip(), mode="eval").body:
                case ast.Name(name) if name.islower():
                    return cls(name)
                case ast.Call(ast.Name(name), plain, named) if name.islower():  # operators are capitalised
                    arguments = [("", value) for value in plain] + [
                        (one.arg or "", one.value) for one in named
                    ]
                    return cls(name, tuple((key, _vector(value)) for key, value in arguments))
        except (SyntaxError, ValueError, RecursionError, MemoryError, AttributeError):
            pass
        raise InputError(
            f"Cannot read the term {text!r}. Give one ergm term whose arguments are numbers, quoted names, "
            'TRUE, FALSE or c(...) of those, such as "gwesp(0.5, fixed=TRUE)".'
        )

    @property
    def texts(self) -> list[str]:
        """The arguments that may name attributes."""
        return [value for _, values in self.arguments for value in values if isinstance(value, str)]


def _vector(node: ast.expr) -> tuple[Literal, ...]:
    match node:
        case ast.Call(ast.Name("c"), [_, *_] as elements, []):
            values = tuple(value for element in elements for value in _vector(element))
            if len({isinstance(value, str) for value in values}) == 1:
                return values
        case ast.Name(name) if name in _TRUTHS:
            return (_TRUTHS[name],)
        case _ if isinstance(value := ast.literal_eval(node), Literal):
            return (value,)
    raise ValueError("not a literal")
