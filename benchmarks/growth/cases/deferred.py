"""Many sensors that wait in the trigger process for one file, and are then all resumed."""

from benchmarks.growth.figures import FLAT, MIB, Figure
from benchmarks.growth.site import Site, memory_per

_POKE_SECONDS = 10
_FILE = """
from airflow.sensors.filesystem import FileSensor

with DAG("waiting", schedule="@once", start_date=START, is_paused_upon_creation=True):
    sensor = FileSensor.partial(task_id="sensor", filepath={path!r}, deferrable=True, poke_interval={seconds})
    sensor.expand(timeout=range(86400, 86400 + {count}))
"""


def measure(site: Site, count: int) -> list[Figure]:
    awaited = site.root / "awaited"
    site.set(core__max_map_length=count)
    site.write("waiting", _FILE.format(path=str(awaited), seconds=_POKE_SECONDS, count=count))
    with site.scheduler() as scheduler:
        empty_bytes = scheduler.peak_bytes
        scheduler.lap()
        site.unpause()
        scheduler.wait_for(lambda: site.progress("task_instance WHERE state = 'deferred'"), count)
        deferring = scheduler.lap()
        scheduler.pause(_POKE_SECONDS)
        waiting = scheduler.lap()
        memory = max(scheduler.of_each(lambda process: process.memory_info().rss)[1:])
        awaited.touch()
        scheduler.wait_for(lambda: site.progress("task_instance WHERE state = 'success'"), count + 1)
        resuming = scheduler.lap()
        site.expect("attempt WHERE dag_id = 'waiting' AND result = 'deferred'", count)
        return [
            *deferring.per(count, "deferral"),
            Figure("Scheduler's CPU while they wait", waiting.cpu * 100 / waiting.wall, "% of a core", bound=5),
            Figure("All processes' CPU per poke", waiting.cpu_of_all * 1000 / count, "ms", FLAT, resolution=20 / count),
            *resuming.per(count, "resumption"),
            *resuming.write_lock("resuming"),
            scheduler.peak(),
            memory_per(count, "sensor", scheduler.peak_bytes, empty_bytes),
            Figure("The trigger process's memory", memory / MIB, "MiB"),
            Figure("The same per sensor", memory / 1024 / count, "KiB", FLAT),
        ]
