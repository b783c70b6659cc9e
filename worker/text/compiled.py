"""How this project's loops are compiled by numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Machine code that releases the GIL, and is kept on disk between runs."""
    # Fused multiply-add is allowed. Assuming away NaN is not: a broken model must show.
    built: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"})
    with suppress(RuntimeError):  # With no writable folder, each start compiles again.
        built.enable_caching()
    return cast(Function, built)


def inlined(function: Function) -> Function:
    """For the small helpers of compiled functions."""
    return cast(Function, numba.njit(function, inline="always"))
