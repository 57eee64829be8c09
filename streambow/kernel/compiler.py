"""The decorators for kernels, and their cache.

Kernels run without numba's reference counting, which would otherwise cost more than the work on
a short word. So they allocate nothing: the caller passes in every array.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mmh3
import numba
from numba.core import event

from streambow.kernel import compile_listeners

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _source_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("kernel/*.py"), *package.glob("*/*kernels.py")])
    source = b"".join(file.read_bytes() for file in files)
    return f"{mmh3.hash(source, seed=bool(numba.config.BOUNDSCHECK), signed=False):08x}"


_DIGEST = _source_digest()


def _compile(function: Callable[..., Any], nogil: bool) -> Any:
    # numba's cache notices neither an edit to a callee in another file nor NUMBA_BOUNDSCHECK,
    # but it does name its files after the function.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        compiled = numba.njit(function, cache=True, nogil=nogil, **_OPTIONS)
    except RuntimeError:  # no folder is writable
        return numba.njit(function, nogil=nogil, **_OPTIONS)
    # Before it reads its cache, numba imports all that it could ever compile, BLAS included.
    # That takes a third of a command's start, and finished machine code needs none of it.
    cache = getattr(compiled, "_cache", None)
    if cache is not None and hasattr(cache, "_load_overload"):
        cache.load_overload = cache._load_overload
    return compiled


kernel = partial(_compile, nogil=True)
gil_kernel = partial(_compile, nogil=False)


def inlined(function: Callable[..., Any]) -> Any:
    """A small function that only kernels call."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        while compile_listeners:
            compile_listeners.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
