"""Rewrites the warm parent's list from the jobs of a real scheduler."""

import os
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.contenders import Tradewind
from benchmarks.sizes import FULL
from benchmarks.workloads import folders, tasks
from tradewind.worker.packing import HOT_PATH_FILE

# Fewer forks than this are no pattern.
_LEAST_USES = 8


def record(folder: Path) -> list[str]:
    """What most forks used comes first."""
    tradewind, notes, sizes = Tradewind(folder), folder / "notes", FULL._replace(fan_out=40, backfill=20)
    notes.mkdir()
    path = [str(Path(__file__).parent), *filter(None, [tradewind.environment.get("PYTHONPATH")])]
    tradewind.environment |= {"PYTHONPATH": os.pathsep.join(path), "HOT_PATH_NOTES": str(notes)}
    with tasks.warm_scheduler(tradewind, ["mapped", "backfill", "typical"], sizes):
        tasks.fan_out(tradewind, "mapped", sizes, 0)
        tasks.backfill(tradewind, "backfill", sizes, 0)
        tradewind.trigger("typical")
        tradewind.finish("typical", 10)
        dag_ids = {(dag_id,) for dag_id in folders.fill(tradewind, 30)}
        tradewind.wait_until(lambda: dag_ids <= set(tradewind.query("SELECT dag_id FROM dag")), "its DAGs")
    uses = Counter(entry for note in notes.iterdir() for entry in note.read_text().splitlines())
    return sorted((entry for entry in uses if uses[entry] >= _LEAST_USES), key=lambda entry: (-uses[entry], entry))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(HOT_PATH_FILE).write_text("".join(f"{entry}\n" for entry in record(Path(scratch))))
