"""One scheduler runs task after task, in runs of twenty. Nothing may pile up."""

import time

import psutil

from benchmarks.growth.figures import MIB, STEADY, Figure
from benchmarks.growth.site import Site

_TASKS = 20
_FILE = """
start = datetime.fromtimestamp({start}, timezone.utc)
end = start + timedelta(hours={runs} - 1)
with DAG("steady", schedule=timedelta(hours=1), start_date=start, end_date=end, catchup=True, max_active_runs=4):

    @task
    def step(number):
        return number + 1

    number = 0
    for _ in range({tasks}):
        number = step(number)
"""


def measure(site: Site, count: int) -> list[Figure]:
    runs = max(count // _TASKS, 1)
    with site.scheduler() as scheduler:
        scheduler.lap()
        site.write("steady", _FILE.format(start=int(time.time()) - 3600 * (runs + 1), runs=runs, tasks=_TASKS))
        scheduler.wait_for(lambda: site.successes("steady"), runs)
        usage = scheduler.lap()
        site.expect("attempt WHERE dag_id = 'steady'", runs * _TASKS)
        site.expect(f"xcom WHERE json = '{_TASKS}'", runs)
        # The last tasks have reported, but may not have exited.
        scheduler.pause(2)
        statuses = scheduler.of_each(psutil.Process.status)
        workers = scheduler.of_each(lambda process: process.memory_info().rss)[1:]
        return [
            *usage.per(runs * _TASKS, "task"),
            *usage.write_lock("steady work"),
            scheduler.peak(STEADY),
            Figure("The largest worker's memory at the end", max(workers) / MIB, "MiB", STEADY),
            Figure("Descriptors at the end", sum(scheduler.of_each(psutil.Process.num_fds)), "", 1, resolution=3),
            Figure("Processes at the end", len(statuses), "", 1),
            Figure("Zombies at the end", statuses.count(psutil.STATUS_ZOMBIE), "", bound=0),
            Figure("Files left in attempts/", len(list((site.root / "attempts").iterdir())), "", bound=0),
        ]
