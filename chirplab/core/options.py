"""One dataclass of options serves both a command's flags and a method's keywords."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
First = TypeVar("First")
Returned = TypeVar("Returned")

PARAMETERS = "Parameters\n----------\n"


def takes(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[First, Options], Returned]], Callable[Concatenate[First, Keywords], Returned]]:
    """Turn `method(self, options)` into a method that takes, and documents, the fields as keywords."""

    def decorate(
        method: Callable[[First, Options], Returned],
    ) -> Callable[Concatenate[First, Keywords], Returned]:
        @wraps(method)
        def with_keywords(first: First, /, *args: Keywords.args, **keywords: Keywords.kwargs) -> Returned:
            return method(first, options(*args, **keywords))

        signature = inspect.signature(method)
        parameters = [
            next(iter(signature.parameters.values())),
            *inspect.signature(options).parameters.values(),
        ]
        documented: Any = with_keywords
        documented.__signature__ = signature.replace(parameters=parameters)
        documented.__doc__ = f"{inspect.getdoc(method)}\n\n{PARAMETERS}{_field_docs(options)}"
        return documented

    return decorate


def fields_of(options: type[Options], source: object) -> dict[str, Any]:
    """The values in `source` of the fields that the dataclass `options` has."""
    return {name: getattr(source, name) for name in inspect.signature(options).parameters}


def _field_docs(options: Any) -> str:
    docs = (
        inspect.cleandoc(base.__doc__ or "").partition(PARAMETERS)[2] for base in reversed(options.__mro__)
    )
    return "\n".join(doc for doc in docs if doc)
