"""The `streambow` command. Any module here adds a subcommand with `@command`."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules


def main(arguments: Sequence[str] | None = None) -> None:
    _tune_process()
    from streambow.cli.app import app

    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    app(_joined(sys.argv[1:] if arguments is None else arguments), prog_name="streambow")


def _tune_process() -> None:
    """What a library must leave to its host, and a command may decide."""
    # Nothing here does linear algebra, and starting its threads slows numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Where it is installed, numba imports all of it, for a feature that we do not use.
    sys.modules.setdefault("coverage", None)  # type: ignore[arg-type]
    # Imports and batches make many objects but hardly any cycles.
    gc.set_threshold(200_000, 20, 100)
    # Once it has freed a block this large, glibc reuses memory for batches and stops unmapping it.
    bytes(30 << 20)
    # Collecting all of numba object by object would add a tenth of a second to the exit.
    atexit.register(gc.freeze)


def _joined(arguments: Sequence[str]) -> list[str]:
    """Lets `--ngram-range 1 2` mean `--ngram-range 1,2`."""
    line = re.sub(r"(?<=--ngram-range\0)(\d+)\0(?=\d+(\0|$))", r"\1,", "\0".join(arguments))
    return line.split("\0") if arguments else []
