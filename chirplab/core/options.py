"""One dataclass of options serves both a command's flags and a method's keywords."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
Function = TypeVar("Function")
First = TypeVar("First")
Returned = TypeVar("Returned")
Named = dict[str, Any]

PARAMETERS = "Parameters\n----------\n"


def takes(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[First, Options], Returned]], Callable[Concatenate[First, Keywords], Returned]]:
    """Turn `method(self, options)` into a method that takes, and documents, the fields as keywords."""
    return _with_keywords(options, options)


def takes_named(
    options: Callable[Keywords, Any],
) -> Callable[[Callable[[First, Named], Returned]], Callable[Concatenate[First, Keywords], Returned]]:
    """Like `takes`, but the method gets only the keywords that were named, to lay over remembered ones."""
    return _with_keywords(options, lambda **named: dict(inspect.signature(options).bind(**named).arguments))


def _with_keywords(options: Any, gather: Callable[..., Any]) -> Any:
    def decorate(method: Callable[..., Any]) -> Any:
        @wraps(method)
        def with_keywords(first: Any, /, **keywords: Any) -> Any:
            return method(first, gather(**keywords))

        signature = inspect.signature(method)
        parameters = [
            next(iter(signature.parameters.values())),
            *inspect.signature(options).parameters.values(),
        ]
        documented: Any = with_keywords
        documented.__signature__ = signature.replace(parameters=parameters)
        summary, *examples = (inspect.getdoc(method) or "").partition("\n\nExamples\n")
        documented.__doc__ = f"{summary}\n\n{PARAMETERS}{_field_docs(options)}{''.join(examples)}"
        return documented

    return decorate


def keywords_of(options: Any) -> Callable[[Function], Function]:
    """Show the fields of the dataclass `options` as the parameters of a function that takes `**options`."""

    def decorate(function: Any) -> Any:
        returned = inspect.signature(function).return_annotation
        function.__signature__ = inspect.signature(options).replace(return_annotation=returned)
        function.__doc__ = f"{inspect.getdoc(function)}\n\n{PARAMETERS}{_field_docs(options)}"
        return function

    return decorate


def fields_of(options: type[Options], source: object) -> dict[str, Any]:
    """The values in `source` of the fields that the dataclass `options` has."""
    return {name: getattr(source, name) for name in inspect.signature(options).parameters}


def fields_in(options: type[Options], named: Named) -> Named:
    """The keywords in `named` that the dataclass `options` has."""
    return {name: named[name] for name in inspect.signature(options).parameters if name in named}


def _field_docs(options: Any) -> str:
    docs = (
        inspect.cleandoc(base.__doc__ or "").partition(PARAMETERS)[2] for base in reversed(options.__mro__)
    )
    return "\n".join(doc for doc in docs if doc)
