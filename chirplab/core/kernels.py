"""How hot loops are compiled, and how tasks get their own random numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., object])

Array = np.ndarray
CACHED_VALUES = 2**20  # random access to a longer array gains from `prefetch`


_compile = partial(numba.njit, nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL and is cached on disk."""
    return cast(Function, _compile(function))


def bare_kernel(function: Function) -> Function:
    """A kernel that makes and returns no array. It counts no references, so it compiles and calls faster."""
    return cast(Function, _compile(function, _nrt=False))


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = builder.gep(data, [context.cast(builder, arguments[1], index, numba.types.intp)])
        pointer, flag = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        llvm_prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(llvm_prefetch, [builder.bitcast(place, pointer), flag(0), flag(3), flag(1)])

    return numba.types.void(array, index), emit


# In a kernel, start fetching `array.flat[index]` into the cache. It changes no value, and is harmless past
# the array's end. numba has no public form of it, so pyproject.toml pins numba; docs/architecture.md has
# the gain.
prefetch: Callable[[Array, Any], None] = cast(Any, _prefetch)


def aligned_empty(size: int, dtype: Any) -> Array:
    """An array that starts a cache line, so that a run of 64 bytes is one fetch from memory and not two."""
    room = np.empty(size + 64, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size]


def task_rng(seed: int, *task: int) -> np.random.Generator:
    """Return a generator that depends on the user's seed and the task, never on the worker."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=task))
