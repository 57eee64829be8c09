"""A package's names, loaded on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def names(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """The `__getattr__` of a package. `homes` gives each name's module, from the package down."""

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return load
