"""How hot loops are compiled, and how tasks get their own random numbers."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., object])

Array = np.ndarray


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL and is cached on disk."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def task_rng(seed: int, *task: int) -> np.random.Generator:
    """Return a generator that depends on the user's seed and the task, never on the worker."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))
