"""How fast one leader decides and commits, when its workers take no time."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.contenders import Tradewind
from benchmarks.errors import BenchmarkError
from benchmarks.sizes import Sizes

# As in dags/many_runs.py.
_LANES, _LANE_LENGTH = 10, 5


def seconds_per_task(ours: Tradewind, job: str, sizes: Sizes, number: int) -> float:
    ours.install([job], sizes)
    ours.run("dags", "list")
    seconds, starts = json.loads(ours.execute([sys.executable, "-P", Path(__file__).with_name("simulated_workers.py")]))
    if ours.run_states(job) != ["success"] * sizes.simulated_runs:
        raise BenchmarkError(f"Not all of {sizes.simulated_runs} runs succeeded.")
    check_starts(starts, sizes.simulated_runs * _LANES)
    return seconds / len(starts)


def check_starts(starts: list[tuple[int, str, str]], lanes: int) -> None:
    """Each is the number of the leader's step, a run and a task."""
    by_lane = defaultdict(list)
    for step, run_id, task_id in starts:
        lane, place = task_id.split(".")
        by_lane[run_id, lane].append((int(place), step))
    if len(by_lane) != lanes:
        raise BenchmarkError(f"{len(by_lane)} chains were begun, not {lanes}.")
    for lane, started in by_lane.items():
        places, steps = zip(*started, strict=True)
        if places != tuple(range(_LANE_LENGTH)) or len(set(steps)) < len(steps):
            raise BenchmarkError(f"The tasks of {lane} did not start once each and in order: {started}")
