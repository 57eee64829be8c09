"""Run the benchmarks: `python -m benchmarks [SUITE ...]`. Fails on a missed floor."""

import argparse
import os
import sys
from importlib import import_module

for variable in ("POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[variable] = "1"  # the peers get one core, as we do

from benchmarks.harness import Row  # noqa: E402

SUITES = ("engine", "memory", "classic", "ingest", "quality", "servers", "cluster", "sweep")


def cells(row: Row) -> list[str]:
    def figure(value: float | None) -> str:
        space = "" if row.unit in ("x", "%") else " "
        return "" if value is None else f"{value:.3g}{space}{row.unit}"

    value = figure(row.value) + ("" if row.meets(row.floor) else " (missed)")
    return [row.work, row.data, value, figure(row.floor), figure(row.goal), row.detail]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=", ".join(SUITES))
    missed = 0
    for suite in parser.parse_args().suites:
        print(
            f"\n### {suite}\n\n| Work | Data | Result | Floor | Goal | Detail |\n"
            + "|---" * 6
            + "|"
        )
        for row in import_module(f"benchmarks.{suite}").run():
            print(f"| {' | '.join(cells(row))} |", flush=True)
            missed += not row.meets(row.floor)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
