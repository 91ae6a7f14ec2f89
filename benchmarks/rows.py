"""The rows of the race: what is measured, for whom, and how much better Tradewind must be."""

import contextlib
import enum
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from benchmarks.floor import measures as floor
from benchmarks.sizes import Sizes
from benchmarks.units import Unit
from benchmarks.workloads import deciding, folders, tasks

# Takes a contender, the row's job, the sizes and the number of the round.
Measure = Callable[[Any, str, Sizes, int], float]


class Setup(enum.Enum):
    """How the contenders are installed and set."""

    DEFAULTS = enum.auto()
    LATENCY = enum.auto()
    DISCOVERY = enum.auto()
    LIBRARIES = enum.auto()
    POSTGRES = enum.auto()
    CELERY = enum.auto()


class Length(enum.Enum):
    """How long a round takes, which decides how many each contender has."""

    # So little time for Tradewind and the floor that one hiccup of the machine would decide it.
    FLEETING = enum.auto()
    # The peers can have as many as Tradewind.
    SHORT = enum.auto()
    # The peers have one.
    MEDIUM = enum.auto()
    # All have one.
    LONG = enum.auto()


class Stage(NamedTuple):
    setup: Setup
    # Makes a home ready, which the stage's rows then share. Without it, each sample has an empty home.
    prepare: Callable[[Any, list[str], Sizes], contextlib.AbstractContextManager[None]] | None = None


class Row(NamedTuple):
    key: str
    # Formatted with Tradewind's sizes.
    title: str
    unit: Unit
    stage: Stage
    job: str
    measure: Measure
    floor: Measure | None
    # The peers that take part, and how many times better than each Tradewind must be. 0 is no target.
    required: Mapping[str, float]
    length: Length = Length.MEDIUM

    def measure_for(self, contender: str) -> Measure | None:
        """None for one that takes no part."""
        if contender == "floor":
            return self.floor
        return self.measure if contender == "tradewind" or contender in self.required else None


def _airflows(two: float, three: float) -> dict[str, float]:
    return {"airflow2": two, "airflow3": three}


_AHEAD = {"prefect": 1, "dagster": 1}
_RUNNING = Stage(Setup.LATENCY, tasks.warm_scheduler)
_WATCHING = Stage(Setup.DISCOVERY, tasks.warm_scheduler)
_LIBRARIES = Stage(Setup.LIBRARIES, tasks.warm_scheduler)
_CELERY = Stage(Setup.CELERY, tasks.warm_scheduler)
_STORED = Stage(Setup.DEFAULTS, folders.stored_folder)
_IDLE = Stage(Setup.DEFAULTS, folders.idle_scheduler)
_EMPTY = Stage(Setup.LATENCY)

# fmt: off
ROWS = (
    Row("chain", "A chain of {chain} Python tasks, per hop", Unit.TIME, _RUNNING, "chain",
        tasks.chain, floor.chain, _airflows(100, 30) | _AHEAD, Length.FLEETING),
    Row("fan-out", "A fan-out of {fan_out:,}", Unit.RATE, _RUNNING, "fan_out",
        tasks.fan_out, floor.fan_out, _airflows(100, 50) | _AHEAD),
    Row("mapped", "A task mapped over {fan_out:,}", Unit.RATE, _RUNNING, "mapped",
        tasks.fan_out, floor.fan_out, _airflows(100, 50)),
    Row("backfill", "A backfill of {backfill} two-task runs, per run", Unit.TIME, _RUNNING, "backfill",
        tasks.backfill, floor.backfill, _airflows(300, 25)),
    Row("trigger", "`dags trigger` to the task's start", Unit.TIME, _RUNNING, "single",
        tasks.trigger, floor.command, _airflows(6, 6), Length.SHORT),
    Row("cron", "Lateness after a cron tick", Unit.TIME, _RUNNING, "cron",
        tasks.cron_lateness, floor.cron_lateness, _airflows(40, 20), Length.LONG),
    Row("new-file", "A new file to its first task", Unit.TIME, _WATCHING, "once",
        tasks.new_file, floor.new_file, _airflows(15, 4), Length.SHORT),
    Row("amazon", "A hop in a file that imports `amazon`", Unit.TIME, _LIBRARIES, "with_amazon",
        tasks.library_chain, floor.library_chain, _airflows(20, 20), Length.FLEETING),
    Row("pandas", "A hop in a file that imports pandas", Unit.TIME, _LIBRARIES, "with_pandas",
        tasks.library_chain, floor.library_chain, _airflows(20, 20), Length.FLEETING),
    Row("parse", "The first parse of {parsed_files} files", Unit.TIME, _EMPTY, "ordinary",
        folders.first_parse, floor.first_parse, _airflows(20, 14)),
    Row("list", "`dags list`, {listed_files} unchanged files", Unit.TIME, _STORED, "ordinary",
        folders.list_stored, floor.command, _airflows(6, 6), Length.SHORT),
    Row("list-new", "`dags list`, {listed_files} new files", Unit.TIME, _STORED, "ordinary",
        folders.list_new, floor.list_new, _airflows(0, 0)),
    Row("start", "An empty home to its first task", Unit.TIME, _EMPTY, "once",
        tasks.first_task, floor.command, _airflows(4, 10)),
    Row("idle-cpu", "Idle CPU, {listed_files} DAGs", Unit.CORES, _IDLE, "ordinary",
        folders.idle_cores, None, _airflows(150, 100), Length.LONG),
    Row("idle-memory", "Idle memory, {listed_files} DAGs", Unit.BYTES, _IDLE, "ordinary",
        folders.idle_bytes, floor.idle_bytes, _airflows(3, 6), Length.LONG),
    Row("celery", "A fan-out of {fan_out:,} on a Celery worker", Unit.RATE, _CELERY, "fan_out",
        tasks.fan_out, floor.fan_out, {"airflow2": 20}),
    Row("leader-sqlite", "One leader with simulated workers, on SQLite", Unit.RATE, Stage(Setup.DEFAULTS), "many_runs",
        deciding.seconds_per_task, None, {}),
    Row("leader-postgres", "One leader with simulated workers, on PostgreSQL", Unit.RATE, Stage(Setup.POSTGRES),
        "many_runs", deciding.seconds_per_task, None, {}),
)
# fmt: on
