"""Imports of the optional libraries."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module}, which comes with the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the streambow checkout',
            name=error.name,
        ) from error
