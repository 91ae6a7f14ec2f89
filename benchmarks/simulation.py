"""Times `tradewind simulate` on a year of 100 daily DAGs of five tasks. Exits 1 if that takes half a minute."""

import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks import contenders
from benchmarks.contenders import BenchmarkError
from benchmarks.machine import describe_machine

DAGS, DAYS = 100, 365
_MOST_SECONDS = 30
_ZONES = ("UTC", "Asia/Seoul", "Europe/Berlin", "America/New_York")
_FILE = """\
import pendulum
from airflow import DAG
from airflow.operators.bash import BashOperator

start = pendulum.datetime(2024, 1, 1, tz="{zone}")
with DAG("daily_{number}", schedule_interval="{minute} 12 * * *", start_date=start, catchup={catchup}):
    extract, *transforms, load = (BashOperator(task_id=f"t{{n}}", bash_command="true") for n in range(5))
    extract >> transforms >> load
"""


def seconds_for_a_year(folder: Path) -> float:
    """The whole command, on files that it has parsed before."""
    ours = contenders.tradewind(folder)
    ours.dags.mkdir()
    for number in range(DAGS):
        source = _FILE.format(number=number, minute=number % 60, zone=_ZONES[number % 4], catchup=number % 3 == 0)
        (ours.dags / f"daily_{number}.py").write_text(source)
    ours.run("dags", "list")
    began = time.perf_counter()
    output = ours.run("simulate", "--from", "2025-01-01", "--to", "2025-12-31", "-o", "json")
    seconds = time.perf_counter() - began
    ended = Counter(row["dag_id"] for row in json.loads(output) if row["ended_at"])
    if list(ended.values()) != [DAYS] * DAGS:
        raise BenchmarkError(f"Not every DAG finished {DAYS} runs: {ended}")
    return seconds


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="tradewind-benchmark-") as scratch:
        seconds = seconds_for_a_year(Path(scratch, "home"))
        print(f"{DAGS * DAYS:,} runs and {DAGS * DAYS * 5:,} tasks were simulated in {seconds:.1f} s.")
        print(f"Machine: {describe_machine(Path(scratch))}")
    return int(seconds > _MOST_SECONDS)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(str(error))
