"""A DAG that is due every second, and tells how late its tasks start."""

import statistics
import time

from benchmarks.growth.figures import Figure
from benchmarks.growth.site import Running, Site

_FILE = """
import time

def stamp(data_interval_end):
    with open({path!r}, "a") as file:
        file.write(f"{{data_interval_end.timestamp()}} {{time.time()}}\\n")

with DAG("bystander", schedule=timedelta(seconds=1), start_date=datetime.fromtimestamp({now}, timezone.utc)):
    PythonOperator(task_id="stamp", python_callable=stamp)
"""
_ON_TIME_MS = 250


class Bystander:
    def __init__(self, site: Site, scheduler: Running) -> None:
        self._path = site.root / "bystander"
        self._path.touch()
        self._scheduler = scheduler
        site.write("bystander", _FILE.format(path=str(self._path), now=int(time.time())))
        scheduler.wait_for(lambda: len(self._stamps()))
        self.begin()

    def begin(self) -> None:
        self._since = time.time()

    def _stamps(self) -> list[tuple[float, float]]:
        return [(float(due), float(at)) for due, at in map(str.split, self._path.read_text().splitlines())]

    def lateness(self, during: str) -> list[Figure]:
        """Of every tick since `begin`. It catches up, so a tick that is held up is counted and not skipped."""
        until = time.time()
        self._scheduler.wait_for(lambda: sum(due > until for due, _ in self._stamps()))
        late = [(at - due) * 1000 for due, at in self._stamps() if due > self._since]
        return [
            Figure(f"Another DAG's lateness {during}: median", statistics.median(late), "ms", bound=_ON_TIME_MS),
            Figure(f"Another DAG's lateness {during}: worst", max(late), "ms"),
        ]
