"""Many DAGs, each in a file of its own, all due at one instant."""

import time

from benchmarks.growth.figures import FLAT, Figure
from benchmarks.growth.site import Running, Site, memory_per

_FILE = """
with DAG("dag_{number}", schedule="0 0 1 1 *", start_date=START, catchup=False, is_paused_upon_creation=True):
    PythonOperator(task_id="work", python_callable=lambda: None) >> EmptyOperator(task_id="done")
"""
_IDLE_SECONDS = 30


def measure(site: Site, count: int) -> list[Figure]:
    with site.scheduler() as scheduler:
        empty_bytes = scheduler.peak_bytes
    for number in range(count):
        site.write(f"dag_{number}", _FILE.format(number=number))
    with site.start("scheduler") as scheduler:
        scheduler.wait_for(lambda: site.count("dag"), count + 1)
        parsing = scheduler.lap()
    with site.scheduler() as scheduler:
        start = scheduler.lap()
        site.unpause()
        scheduler.wait_for(site.successes, count + 2)
        burst = scheduler.lap()
        site.expect("attempt WHERE task_id = 'work'", count)
        scheduler.pause(min(_IDLE_SECONDS, count / 10))
        idle = scheduler.lap()
        return [
            *parsing.per(count, "file at the first parse"),
            Figure("Restart to first task", start.wall, "s"),
            Figure("Scheduler's CPU per DAG at a restart", start.cpu * 1000 / count, "ms", FLAT),
            start.write_lock("restart")[-1],
            *burst.per(count, "due DAG"),
            *burst.write_lock("all due"),
            Figure("Scheduler's CPU when idle", idle.cpu * 100 / idle.wall, "% of a core", bound=5),
            _new_file(site, scheduler, count),
            scheduler.peak(),
            memory_per(count, "DAG", scheduler.peak_bytes, empty_bytes),
        ]


def _new_file(site: Site, scheduler: Running, count: int) -> Figure:
    began = time.monotonic()
    site.write("new", _FILE.format(number="new"))
    scheduler.wait_for(lambda: site.count("dag"), count + 2)
    return Figure("A new file is stored after", time.monotonic() - began, "s")
