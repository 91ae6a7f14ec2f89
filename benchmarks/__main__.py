"""Measures Tradewind and Airflow 2.11 on the same DAG files. Exits 1 if a required ratio is missed."""

import argparse
import contextlib
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks import contenders, workloads
from benchmarks.contenders import BenchmarkError, Contender
from benchmarks.machine import describe_machine
from tests.support import postgres


class Row(NamedTuple):
    title: str
    show: Callable[[float], str]
    required_ratio: int | None


ROWS = (
    Row(f"Chain of {workloads.CHAIN_LENGTH}, per hop", lambda seconds: f"{seconds * 1000:.1f} ms", 30),
    Row(f"Fan-out of {workloads.FAN_WIDTH}", lambda seconds: f"{1 / seconds:.1f} tasks/s", 30),
    Row(f"dags list, {workloads.LISTED_DAGS} unchanged files", "{:.2f} s".format, 4),
    Row(f"dags list, {workloads.LISTED_DAGS} new files", "{:.2f} s".format, None),
)


def measure(contender: Contender, rounds: int) -> list[float]:
    """The median seconds for each of ROWS."""
    print(f"Measuring {contender.name} {contender.run('version').split()[-1]}", file=sys.stderr)
    workloads.install_dags(contender)
    with contender.scheduling():
        chain = [workloads.chain_seconds_per_hop(contender, number) for number in range(rounds)]
        fan_out = [workloads.fan_out_seconds_per_task(contender, number) for number in range(rounds)]
    new, unchanged = zip(*(workloads.list_seconds(contender, number) for number in range(rounds)), strict=True)
    return [statistics.median(times) for times in (chain, fan_out, unchanged, new)]


def measure_airflow(folder: Path, venv: Path, rounds: int) -> list[float]:
    programs = postgres.find_programs()
    if programs is None:
        raise BenchmarkError("Airflow needs PostgreSQL's server. Install it, or pass --tradewind-only.")
    server = postgres.Server(programs)
    with contextlib.ExitStack() as stack:
        stack.callback(server.stop)
        return measure(contenders.airflow(folder, venv, server.new_database()), rounds)


def report(ours: list[float], theirs: list[float] | None) -> bool:
    """Says whether every required ratio holds."""
    table = Table("Work", "Tradewind", *(("Airflow", "Times faster", "Required") if theirs else ()), box=box.MARKDOWN)
    holds = True
    for index, row in enumerate(ROWS):
        cells = [row.title, row.show(ours[index])]
        if theirs:
            ratio = theirs[index] / ours[index]
            is_missed = ratio < (row.required_ratio or 0)
            holds &= not is_missed
            cells += [row.show(theirs[index]), f"{ratio:.1f}", f"{row.required_ratio or ''}{' MISSED' * is_missed}"]
        table.add_row(*cells)
    Console(width=120).print(table)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    peer = parser.add_mutually_exclusive_group()
    peer.add_argument("--airflow", type=Path, metavar="VENV", help="a venv with Airflow 2.11; else one is installed")
    peer.add_argument("--tradewind-only", action="store_true", help="leave Airflow out")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many (default 3)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.airflow and not (options.airflow / "bin" / "airflow").exists():
        parser.error(f"{options.airflow} has no bin/airflow")
    venv = None if options.tradewind_only else (options.airflow or contenders.install_airflow()).absolute()
    with tempfile.TemporaryDirectory(prefix="tradewind-benchmark-") as scratch:
        folder = Path(scratch)
        machine = describe_machine(folder)
        ours = measure(contenders.tradewind(folder / "ours"), options.rounds)
        theirs = measure_airflow(folder / "theirs", venv, options.rounds) if venv else None
    holds = report(ours, theirs)
    print(f"Medians of {options.rounds}. Each task ran once, in order, in its own process, executing its file afresh.")
    print(f"Machine: {machine}")
    print("Tradewind: default settings (SQLite, durable commits)")
    if theirs:
        tuned = ", ".join(f"{name}={value}" for name, value in contenders.AIRFLOW_SETTINGS.items())
        print(f"Airflow: PostgreSQL on a local socket, {tuned}")
    return 0 if holds else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(str(error))
