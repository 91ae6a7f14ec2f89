"""How soon a running scheduler starts tasks."""

import contextlib
import random
import shutil
import statistics
import time
from collections.abc import Iterator
from datetime import date, timedelta

from benchmarks import stamps
from benchmarks.contenders import DAG_FILES, Contender, DagRunner
from benchmarks.sizes import Sizes


@contextlib.contextmanager
def warm_scheduler(contender: Contender, jobs: list[str], sizes: Sizes) -> Iterator[None]:
    """One that has stored the jobs and run a task."""
    contender.install([*jobs, "once"], sizes)
    contender.migrate()
    with contender.scheduling():
        contender.finish("once", 1)
        if isinstance(contender, DagRunner):
            wanted = {(job,) for job in jobs}
            contender.wait_until(lambda: wanted <= set(contender.query("SELECT dag_id FROM dag")), "its DAGs", 0.2)
        yield


def chain(contender: Contender, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_hop(_run_from_gate(contender, job, sizes.chain), sizes.chain)


def library_chain(contender: Contender, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_hop(_run_from_gate(contender, job, sizes.library_chain), sizes.library_chain)


def fan_out(contender: Contender, job: str, sizes: Sizes, number: int) -> float:
    return stamps.seconds_per_branch(_run_from_gate(contender, job, sizes.fan_out), sizes.fan_out)


def _run_from_gate(contender: Contender, job: str, size: int) -> list[stamps.Stamp]:
    go = contender.stamps / f"{job}.go"
    go.unlink(missing_ok=True)
    contender.trigger(job)
    go.touch()
    return contender.finish(job, size + 1)


def backfill(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    first = date(1990, 1, 1) + timedelta(days=number * sizes.backfill)
    contender.backfill(job, first, first + timedelta(days=sizes.backfill - 1))
    return stamps.seconds_per_run(contender.finish(job, 2 * sizes.backfill), sizes.backfill)


def cron_lateness(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    path = contender.stamps / job
    contender.run("dags", "unpause", job)
    unpaused_at = time.time()

    def fresh_lateness() -> list[float]:
        # A tick that passed while it was paused is late through no fault of its own.
        fresh = [stamp for stamp in stamps.read(path) if float(stamp.run) > unpaused_at + 1]
        return stamps.seconds_late(fresh) if fresh else []

    try:
        contender.wait_until(lambda: len(fresh_lateness()) >= sizes.ticks, "its ticks", 0.5)
        stamps.check_isolation(stamps.read(path))
        return statistics.median(fresh_lateness())
    finally:
        contender.run("dags", "pause", job)


def trigger(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    began = time.time()
    contender.trigger(job)
    return stamps.only_start(contender.finish(job, 1)) - began


def new_file(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    # At any point of the second in which Airflow polls the folder, and not always just after a run.
    time.sleep(0.2 + random.Random(number).random())
    draft = shutil.copy(DAG_FILES / "once.py", contender.folder / "draft")
    began = time.time()
    draft.rename(contender.dags / f"new_{number}.py")
    return stamps.only_start(contender.finish(f"new_{number}", 1)) - began


def first_task(contender: DagRunner, job: str, sizes: Sizes, number: int) -> float:
    contender.install(["once"], sizes)
    began = time.time()
    if contender.needs_migration:
        contender.migrate()
    with contender.scheduling():
        # There may be no database to ask until then.
        contender.wait_until(lambda: stamps.count(contender.stamps / "once"), "the first task")
        return stamps.only_start(contender.finish("once", 1)) - began
