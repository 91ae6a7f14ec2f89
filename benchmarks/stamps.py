"""Reading the stamps that tasks wrote, and the checks that the work was really done."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.errors import BenchmarkError


class Stamp(NamedTuple):
    # The end of a scheduled run's interval as a timestamp, or "-".
    run: str
    task: str
    at: float
    pid: int
    # Made anew each time that the DAG file is executed.
    execution: str


def count(path: Path) -> int:
    return path.read_bytes().count(b"\n") if path.exists() else 0


def read(path: Path) -> list[Stamp]:
    """In order of time."""
    lines = map(str.split, path.read_text().splitlines() if path.exists() else [])
    stamps = [Stamp(run, task, float(at), int(pid), execution) for run, task, at, pid, execution in lines]
    return sorted(stamps, key=lambda stamp: stamp.at)


def take(path: Path) -> list[Stamp]:
    """The file is removed, for the next round."""
    stamps = read(path)
    path.unlink(missing_ok=True)
    return stamps


def task_names(size: int) -> list[str]:
    return [f"t{number}" for number in range(size)]


def seconds_per_hop(stamps: list[Stamp], size: int) -> float:
    _check_sequence([stamp.task for stamp in stamps], ["gate", *task_names(size)])
    return (stamps[-1].at - stamps[1].at) / (size - 1)


def seconds_per_branch(stamps: list[Stamp], size: int) -> float:
    _check_once([stamp.task for stamp in stamps], ["gate", *task_names(size)])
    if stamps[0].task != "gate":
        raise BenchmarkError(f"The tasks ran out of order: {stamps[0].task} came before the gate.")
    return (stamps[-1].at - stamps[0].at) / size


def seconds_per_run(stamps: list[Stamp], size: int) -> float:
    """Of runs with two tasks, which must go one at a time, oldest first."""
    runs = sorted({stamp.run for stamp in stamps}, key=float)
    if len(runs) != size:
        raise BenchmarkError(f"There were {len(runs)} runs, not {size}.")
    expected = [f"{run} {task}" for run in runs for task in task_names(2)]
    _check_sequence([f"{stamp.run} {stamp.task}" for stamp in stamps], expected)
    return (stamps[-2].at - stamps[0].at) / (size - 1)


def seconds_late(stamps: list[Stamp]) -> list[float]:
    runs = [stamp.run for stamp in stamps]
    _check_sequence(runs, sorted(set(runs), key=float))
    lateness = [stamp.at - float(stamp.run) for stamp in stamps]
    if min(lateness) < 0:
        raise BenchmarkError("A task ran before its tick.")
    return lateness


def only_start(stamps: list[Stamp]) -> float:
    _check_once([stamp.task for stamp in stamps], task_names(1))
    return stamps[0].at


def check_isolation(stamps: list[Stamp]) -> None:
    if len({stamp.pid for stamp in stamps}) < len(stamps):
        raise BenchmarkError("Some tasks shared a process.")
    if len({stamp.execution for stamp in stamps}) < len(stamps):
        raise BenchmarkError("Some tasks shared an execution of their DAG file.")


def _check_once(ran: list[str], expected: list[str]) -> None:
    if sorted(ran) != sorted(expected):
        raise BenchmarkError(f"Not every task ran exactly once: {ran}")


def _check_sequence(ran: list[str], expected: list[str]) -> None:
    _check_once(ran, expected)
    if ran != expected:
        raise BenchmarkError(f"The tasks ran out of order: {ran}")
