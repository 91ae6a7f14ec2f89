"""Races Tradewind against Airflow, Prefect, Dagster and the machine's floor.

Exits 1 if a target is missed or a figure could not be taken.
"""

import argparse
import contextlib
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import chart, table
from benchmarks.contenders import BYTECODE
from benchmarks.entrants import CONTENDERS, Entrants
from benchmarks.machine import describe_machine
from benchmarks.race import Plan, Race
from benchmarks.results import Results
from benchmarks.rows import ROWS
from benchmarks.venvs import CACHE


def _airflow_venv(text: str) -> Path:
    if not Path(text, "bin", "airflow").exists():
        raise argparse.ArgumentTypeError(f"{text} has no bin/airflow")
    return Path(text).absolute()


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    keys = [row.key for row in ROWS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=keys, default=keys, metavar="ROW", help=f"of {', '.join(keys)}")
    add("--contenders", nargs="*", choices=CONTENDERS, metavar="NAME", help=f"of {', '.join(CONTENDERS)}")
    add("--tradewind-only", dest="contenders", action="store_const", const=CONTENDERS[:2], help="and the floor")
    add("--airflow2", "--airflow", type=_airflow_venv, metavar="VENV", help="has Airflow 2.11; else it is installed")
    add("--airflow3", type=_airflow_venv, metavar="VENV", help="has Airflow 3.3; else it is installed")
    add("--rounds", type=int, default=3, help="a figure is the median of up to this many (default 3)")
    add("--tiny", action="store_true", help="the smallest sizes, to see that it works; the figures mean nothing")
    add("--out", type=Path, default=CACHE / "latest", metavar="FOLDER", help="for the results (default %(default)s)")
    add("--keep", action="store_true", help="keep that folder's figures, except those that are taken again")
    parser.set_defaults(contenders=CONTENDERS)
    options = parser.parse_args(arguments)
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.keep and not (options.out / "results.json").exists():
        parser.error(f"--keep needs the results.json of an earlier race in {options.out}")
    return options


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    plan = Plan([row for row in ROWS if row.key in options.only], options.contenders, options.rounds, options.tiny)
    given_venvs = {"airflow2": options.airflow2, "airflow3": options.airflow3}
    options.out.mkdir(parents=True, exist_ok=True)
    saved = options.out / "results.json"
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tradewind-race-")))
        stack.callback(shutil.rmtree, BYTECODE / scratch.relative_to("/"), ignore_errors=True)
        results = Results.load(saved) if options.keep else Results(describe_machine(scratch))
        Race(plan, Entrants(scratch, stack, given_venvs), results, lambda: results.save(saved)).run()
    (options.out / "table.md").write_text(table.markdown(results))
    (options.out / "chart.svg").write_text(chart.svg(results))
    print(table.markdown(results), end="")
    print(f"results.json, table.md and chart.svg are in {options.out}", file=sys.stderr)
    return int(results.has_missed() or results.has_failed())


if __name__ == "__main__":
    # So that the services are stopped, as they are on Ctrl-C.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
