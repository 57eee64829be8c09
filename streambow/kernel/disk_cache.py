"""numba's cache of machine code, made to survive in a container image."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import mmh3
import numba
from llvmlite.binding import parse_assembly, parse_bitcode
from numba.core import caching

from streambow.kernel import assumptions

assumptions.check()  # no kernel is declared without this module

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"(?m)^from (streambow[\w.]*) import (\([^)]*|.*)")


@cache
def _sources(module: str) -> dict[str, str]:
    """A module's source, and that of the modules of kernels that it imports in turn."""
    found = {module: (_ROOT / f"{module.replace('.', '/')}.py").read_text("utf-8")}
    for package, names in _IMPORT.findall(found[module]):
        for other in (package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))):
            found |= _sources(other) if other.endswith("kernels") else {}
    return found


@cache
def _operations() -> bytes:
    return b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))


@cache
def _source_digest(module: str) -> str:
    source = _operations() + "".join(_sources(module).values()).encode()
    return f"{mmh3.hash(source, seed=bool(numba.config.BOUNDSCHECK), signed=False):08x}"


def _adapted(locator: Any) -> type:
    class Locator(locator):
        def __init__(self, function: Callable[..., Any], file: str) -> None:
            super().__init__(function, file)
            self._index_pattern = f"*.{function.__qualname__}-*.nbi"

        def get_source_stamp(self) -> int:
            """The name says it all, whereas an image's layers round the times of files."""
            return 0

        def ensure_cache_path(self) -> None:
            """A folder that holds the code will do even if it is read-only."""
            try:
                super().ensure_cache_path()
            except OSError:
                if not any(Path(self.get_cache_path()).glob(self._index_pattern)):
                    raise

    return Locator


class _Storage(caching.CompileResultCacheImpl):
    # NUMBA_CACHE_DIR, __pycache__, and the user's own cache folder
    _locator_classes = tuple(map(_adapted, caching.CacheImpl._locator_classes[:3]))

    # Beside the machine code lies bitcode, for linking into kernels that are compiled later. numba
    # would parse it at once, only to list its symbols, and that is half the time of loading.
    def reduce(self, compiled: Any) -> Any:
        (name, kind, (code, bitcode)), *rest = super().reduce(compiled)
        module = compiled.library._get_module_for_linking()
        values = *module.functions, *module.global_variables
        symbols = [value.name for value in values if not value.is_declaration]
        return symbols, bitcode, ((name, kind, (code, parse_assembly("").as_bitcode())), *rest)

    def rebuild(self, context: Any, stored: Any) -> Any:
        symbols, bitcode, payload = stored
        context.codegen()._engine._defined_symbols.update(symbols)
        compiled = super().rebuild(context, payload)
        compiled.library._get_module_for_linking = cache(partial(parse_bitcode, bitcode))
        return compiled


class KernelCache(caching.FunctionCache):
    """Raises RuntimeError if no folder holds the function's code or could."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        # numba notices neither an edit to a callee in another file nor NUMBA_BOUNDSCHECK,
        # but it does name its files after the function.
        function.__qualname__ += f"_{_source_digest(function.__module__)}"
        super().__init__(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it could ever compile, BLAS included. That takes a
        # third of a command's start, and finished machine code needs none of it.
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            self._save_overload(signature, compiled)
