"""The floor of each row that has one."""

import statistics
import sys
import time
from pathlib import Path

from benchmarks import stamps
from benchmarks.contenders import Contender
from benchmarks.sizes import Sizes
from benchmarks.venvs import PROJECT
from benchmarks.workloads import folders

_COMMIT = (
    "import sqlite3; sqlite3.connect('floor.db').executescript("
    "'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE run (id); INSERT INTO run VALUES (1)')"
)


class Floor(Contender):
    name = "Floor"

    def __init__(self, folder: Path, venv: Path | None = None) -> None:
        python = venv / "bin" / "python" if venv else sys.executable
        super().__init__(folder, [python], {"PYTHONPATH": str(PROJECT / "src")})

    def version(self) -> str:
        return ""

    def loop(self, shape: str, job: str, size: int = 0) -> str:
        return self.run("-P", Path(__file__).with_name("loop.py"), shape, self.dags / f"{job}.py", str(size))

    def stamps_of(self, shape: str, job: str, size: int, sizes: Sizes) -> list[stamps.Stamp]:
        self.install([job], sizes)
        self.loop(shape, job, size)
        taken = stamps.take(self.stamps / job)
        stamps.check_isolation(taken)
        return taken


def chain(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_hop(floor.stamps_of("chain", job, sizes.chain, sizes), sizes.chain)


def library_chain(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_hop(floor.stamps_of("chain", job, sizes.library_chain, sizes), sizes.library_chain)


def fan_out(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_branch(floor.stamps_of("fan_out", job, sizes.fan_out, sizes), sizes.fan_out)


def backfill(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_run(floor.stamps_of("backfill", job, sizes.backfill, sizes), sizes.backfill)


def cron_lateness(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return statistics.median(stamps.seconds_late(floor.stamps_of("cron", job, sizes.ticks, sizes)))


def new_file(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    floor.install([job], sizes)
    began = float(floor.loop("new_file", job))
    return stamps.only_start(stamps.take(floor.stamps / job)) - began


def first_parse(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return _time_parse(floor, sizes.parsed_files)


def list_new(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    return _time_parse(floor, sizes.listed_files)


def _time_parse(floor: Floor, count: int) -> float:
    any_file = min(folders.fill(floor, count))
    return float(floor.loop("parse_folder", any_file))


def command(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    began = time.time()
    floor.run("-c", _COMMIT)
    return floor.command_ended_at - began


def idle_bytes(floor: Floor, job: str, sizes: Sizes, number: int) -> float:
    with floor.serving([*floor.command, "-c", f"{_COMMIT}; import signal; signal.pause()"]):
        floor.wait_until((floor.folder / "floor.db").exists, "its database")
        return folders.idle_bytes(floor, job, sizes, number)
