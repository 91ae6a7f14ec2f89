"""A DAG that owes a run for every minute of a long past.

Its task is empty and needs no process, so the leader makes runs as fast as it can: the worst case for other DAGs.
It is stopped once it has made a tenth of them.
"""

import time

from benchmarks.growth.bystander import Bystander
from benchmarks.growth.figures import STEADY, Figure
from benchmarks.growth.site import Site

_FILE = """
start = datetime.fromtimestamp({start}, timezone.utc)
with DAG("behind", schedule="* * * * *", start_date=start, catchup=True, is_paused_upon_creation=True):
    EmptyOperator(task_id="nothing")
"""


def measure(site: Site, count: int) -> list[Figure]:
    site.write("behind", _FILE.format(start=int(time.time()) - 60 * count))
    open_runs, waits = [], []

    def progress() -> int:
        open_runs.append(site.count("run WHERE state IN ('queued', 'running') AND dag_id = 'behind'"))
        began = time.monotonic()
        with site.store.write():
            waits.append(time.monotonic() - began)
        return site.successes("behind")

    with site.scheduler() as scheduler:
        bystander = Bystander(site, scheduler)
        scheduler.lap()
        site.run("dags", "unpause", "behind")
        scheduler.wait_for(progress, count // 10)
        made, usage = site.successes("behind"), scheduler.lap()
        return [
            *usage.per(made, "run", workers_too=False),
            *usage.write_lock("catching up"),
            *bystander.lateness("meanwhile"),
            Figure("A command's wait for the write lock: worst", max(waits) * 1000, "ms", bound=2000),
            Figure("Most runs open at once", max(open_runs), "", bound=16),
            scheduler.peak(STEADY),
        ]
