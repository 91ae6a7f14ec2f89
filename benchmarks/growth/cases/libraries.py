"""Many DAG files that import pandas, each with its own mix of other libraries."""

import importlib.util

import psutil

from benchmarks.growth.figures import MIB, Figure
from benchmarks.growth.site import GrowthError, Running, Site
from tradewind.config.settings import Settings

_FILE = """
import pandas
{imports}

with DAG("frame_{number}", schedule="@once", start_date=START, is_paused_upon_creation=True):
    PythonOperator(task_id="work", python_callable=lambda: int(pandas.Series([1, {number}]).sum()))
"""
_OTHERS = ("numpy", "yaml", "jinja2", "dateutil.parser")


def _warm_parents(scheduler: Running) -> list[psutil.Process]:
    return [each for each in scheduler.process.children() if "tradewind.worker.parent" in each.cmdline()]


def measure(site: Site, count: int) -> list[Figure]:
    if importlib.util.find_spec("pandas") is None:
        raise GrowthError("This case needs pandas. Install it with `pip install pandas`.")
    for number in range(count):
        imports = "\n".join(f"import {name}" for bit, name in enumerate(_OTHERS) if number >> bit & 1)
        site.write(f"frame_{number}", _FILE.format(number=number, imports=imports))
    with site.start("scheduler") as scheduler:
        scheduler.wait_for(lambda: site.count("dag"), count)
        parsing = scheduler.lap()
        site.unpause()
        scheduler.wait_for(site.successes, count)
        running = scheduler.lap()
        site.expect("attempt", count)
        budget = Settings(site.environment).warm_parents_memory_mib
        held = [parent.memory_info().rss / MIB for parent in _warm_parents(scheduler)]
        return [
            *parsing.per(count, "file parsed"),
            *running.per(count, "task"),
            Figure("Warm parents", len(held), ""),
            Figure("Their resident memory, together", sum(held), "MiB", bound=budget),
            scheduler.peak(),
        ]
