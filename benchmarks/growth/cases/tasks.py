"""One DAG with many tasks.

Every task executes its whole file, so a run of a file that builds N tasks builds N * N. That part is measured on a
sample of real tasks, and the leader's part on the whole run, with workers that answer at once.
"""

import json
import statistics

from benchmarks.growth.figures import FLAT, Figure
from benchmarks.growth.site import Site, memory_per

_CHAIN = """
with DAG("large", schedule="@once", start_date=START):
    last = PythonOperator(task_id="t0", python_callable=lambda: None)
    for number in range(1, {count}):
        last = last >> PythonOperator(task_id=f"t{{number}}", python_callable=lambda: None)
"""
_FAN_IN = """
with DAG("large", schedule="@once", start_date=START):
    last = PythonOperator(task_id="last", python_callable=lambda: None)
    [PythonOperator(task_id=f"t{{number}}", python_callable=lambda: None) for number in range(1, {count})] >> last
"""
_SAMPLED = """
import time

def stamp():
    with open({path!r}, "a") as file:
        file.write(f"{{time.time()}} {{building}} {{time.process_time()}}\\n")

began = time.process_time()
with DAG("large", schedule="@once", start_date=START):
    last = EmptyOperator(task_id="first")
    for number in range(1, {count}):
        last = last >> {operator}
building = time.process_time() - began
"""
_OPERATORS = {
    "PythonOperator": 'PythonOperator(task_id=f"t{number}", python_callable=stamp)',
    "@task": 'task(stamp, task_id=f"t{number}")()',
}
_SAMPLE = 20
_MAPPED = """
with DAG("large", schedule="@once", start_date=START, is_paused_upon_creation=True):

    @task
    def listing():
        return [{{"number": number, "path": f"landing/2024/01/01/part-{{number:08}}.csv"}} for number in range({count})]

    @task
    def first(item):
        return item["number"]

    @task
    def second(number):
        return 2 * number

    @task
    def total(numbers):
        assert list(numbers) == list(range(0, 2 * {count}, 2))

    total(second.expand(number=first.expand(item=listing())))
"""


def chain(site: Site, count: int) -> list[Figure]:
    return _whole_run(site, count, _CHAIN)


def fan_in(site: Site, count: int) -> list[Figure]:
    return _whole_run(site, count, _FAN_IN)


def _whole_run(site: Site, count: int, source: str) -> list[Figure]:
    site.write("large", source.format(count=count))
    parsing = site.run("dags", "reserialize")
    with site.start(module="instant") as leader:
        usage = leader.finish()._replace(**json.loads(leader.output.read_text()))
    site.expect("attempt WHERE result = 'success'", count)
    site.expect("run WHERE state = 'success'", 1)
    return [
        Figure("CPU per task to parse and store the file", parsing.cpu_of_all * 1000 / count, "ms", FLAT),
        *usage.per(count, "task", workers_too=False),
        *usage.write_lock("whole run"),
        leader.peak(),
    ]


def large_file(site: Site, count: int) -> list[Figure]:
    figures, sample = [], min(_SAMPLE, count - 1)
    for number, (name, operator) in enumerate(_OPERATORS.items()):
        inner = Site(site.root / str(number))
        path = inner.root / "stamps"
        path.touch()
        inner.write("large", _SAMPLED.format(path=str(path), count=count, operator=operator))
        with inner.start("scheduler") as scheduler:
            scheduler.wait_for(lambda path=path: path.read_text().count("\n"), sample)
        lines = path.read_text().splitlines()[:sample]
        inner.close()
        at, building, cpu = zip(*(map(float, line.split()) for line in lines), strict=True)
        figures += [
            Figure(f"{name}: CPU to build one task", statistics.median(building) * 1e6 / count, "µs", FLAT),
            Figure(f"{name}: wall time per hop", (at[-1] - at[0]) * 1000 / (sample - 1), "ms"),
            Figure(f"{name}: CPU per hop, in the task's process", statistics.median(cpu) * 1000, "ms"),
            Figure(f"{name}: building, over a whole run (projected)", statistics.median(building) * count, "s of CPU"),
        ]
    return figures


def mapped(site: Site, count: int) -> list[Figure]:
    """A list, a task mapped over it, one mapped over that task, and one that takes all its results."""
    site.set(core__max_map_length=count)
    site.write("large", _MAPPED.format(count=count))
    with site.scheduler() as scheduler:
        empty_bytes, figures, writes = scheduler.peak_bytes, [], []
        scheduler.lap()
        site.unpause()
        for task_id, unit in (("first", "index over a list"), ("second", "index over a mapped task")):
            done = f"task_instance WHERE dag_id = 'large' AND task_id = '{task_id}' AND state = 'success'"
            scheduler.wait_for(lambda done=done: site.progress(done), count)
            usage = scheduler.lap()
            figures += usage.per(count, unit)
            writes += usage.writes
        scheduler.wait_for(lambda: site.successes("large"))
        site.expect("attempt WHERE dag_id = 'large'", 2 * count + 2)
        return [
            *figures,
            *usage._replace(writes=writes).write_lock("mapped"),
            scheduler.peak(),
            memory_per(2 * count, "index", scheduler.peak_bytes, empty_bytes),
        ]
