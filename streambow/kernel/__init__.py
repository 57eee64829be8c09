"""How hot loops become machine code. This module alone imports no numba."""

from collections.abc import Callable

compile_listeners: list[Callable[[], object]] = []


def on_compile(callback: Callable[[], object]) -> None:
    """Call `callback` once, just before the next compilation that the cache cannot serve."""
    compile_listeners.append(callback)
