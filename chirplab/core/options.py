"""One dataclass of options serves both a command's flags and a method's keywords."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
First = TypeVar("First")
Answer = TypeVar("Answer")


def takes(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[First, Options], Answer]], Callable[Concatenate[First, Keywords], Answer]]:
    """Turn `method(self, options)` into a method that takes, and documents, the fields as keywords."""

    def decorate(
        method: Callable[[First, Options], Answer],
    ) -> Callable[Concatenate[First, Keywords], Answer]:
        @wraps(method)
        def with_keywords(first: First, /, *args: Keywords.args, **keywords: Keywords.kwargs) -> Answer:
            return method(first, options(*args, **keywords))

        signature = inspect.signature(method)
        parameters = [
            next(iter(signature.parameters.values())),
            *inspect.signature(options).parameters.values(),
        ]
        documented: Any = with_keywords
        documented.__signature__ = signature.replace(parameters=parameters)
        field_docs = (inspect.getdoc(options) or "").partition("\n\n")[2]
        documented.__doc__ = f"{inspect.getdoc(method)}\n\n{field_docs}"
        return documented

    return decorate
