"""Measures each kind of growth at its usual size and at ten times that.

Prints Markdown tables. Exits 1 if a cost per unit is not flat, or a bound is broken.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.growth.cases import catch_up, dags, deferred, endurance, history, libraries, tasks
from benchmarks.growth.figures import Figure, compare, markdown
from benchmarks.growth.site import GrowthError, Site
from benchmarks.machine import describe_machine


class Case(NamedTuple):
    title: str
    usual_size: int
    measure: Callable[[Site, int], list[Figure]]


CASES = {
    "dags": Case("DAGs due at once", 1000, dags.measure),
    "chain": Case("Tasks in a chain, the leader alone", 1000, tasks.chain),
    "fan-in": Case("Tasks that fan in, the leader alone", 1000, tasks.fan_in),
    "large-file": Case("Tasks that one file builds", 1000, tasks.large_file),
    "mapped": Case("Map indexes", 1000, tasks.mapped),
    "history": Case("Stored task instances", 1_000_000, history.measure),
    "deferred": Case("Deferred sensors", 1000, deferred.measure),
    "catch-up": Case("Runs due in a catch-up", 50_000, catch_up.measure),
    "pandas": Case("Files that import pandas", 50, libraries.measure),
    "endurance": Case("Tasks in a row", 10_000, endurance.measure),
}
_SMALLEST_SIZE = 5


def measure(case: Case, size: int, folder: Path) -> list[Figure]:
    print(f"{case.title}: {size:,}", file=sys.stderr, flush=True)
    with contextlib.closing(Site(folder / "home")) as site:
        return case.measure(site, size)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("--only", action="append", choices=CASES, help="run this case; may be given several times")
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this, as in 0.1 for a trial")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results here too, after each case")
    options = parser.parse_args()
    if not 0 < options.scale <= 10:
        parser.error("--scale must be above 0 and at most 10")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    holds = True
    with tempfile.TemporaryDirectory(prefix="tradewind-growth-") as scratch:
        results = {"machine": describe_machine(Path(scratch)), "cases": {}}
        print(f"Machine: {results['machine']}")
        for name in options.only or CASES:
            case = CASES[name]
            usual = max(round(case.usual_size * options.scale), _SMALLEST_SIZE)
            sizes = (usual, 10 * usual)
            comparisons = compare(*(measure(case, size, Path(scratch)) for size in sizes))
            holds &= not any(each.fault for each in comparisons)
            print(f"\n{markdown(case.title, sizes, comparisons)}", flush=True)
            figures = [
                {"name": one.name, "unit": one.unit, "values": [one.value, ten.value], "check": each.verdict}
                for each in comparisons
                for one, ten in [each]
            ]
            results["cases"][name] = {"sizes": sizes, "load_at_the_end": os.getloadavg(), "figures": figures}
            if options.json:
                options.json.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if holds else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except GrowthError as error:
        sys.exit(str(error))
