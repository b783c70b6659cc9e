"""How this project's loops are compiled by numba."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Machine code that releases the GIL, and is kept on disk between runs."""
    # numba notices a change to a function's own file, but not to those of the helpers it inlines.
    helpers = (each for each in function.__globals__.values() if is_jitted(each))
    files = sorted({each.py_func.__code__.co_filename for each in helpers})
    stamp = zlib.crc32(b"".join(Path(file).read_bytes() for file in files))
    # A closure is compiled once for each set of constants. Versions that different runs cached
    # would otherwise have one symbol, and be confused when a process loads them both.
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    stamp = zlib.crc32(repr([each for each in constants if type(each) is int]).encode(), stamp)
    function.__qualname__ += f"_{stamp:x}"
    # Fused multiply-add is allowed. Assuming away NaN is not: a broken model must show.
    built: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"})
    with suppress(RuntimeError):  # With no writable folder, each start compiles again.
        built.enable_caching()
    return cast(Function, built)


def inlined(function: Function) -> Function:
    """For the small helpers of compiled functions."""
    return cast(Function, numba.njit(function, inline="always"))
