"""A warm parent moves the code that tasks run, by a list that has to keep up with that code."""

import json
import subprocess
import sys
from pathlib import Path

from tests.processes.building import write_dag
from tradewind.worker.packing import HOT_PATH_FILE

HOT_PATH = set(Path(HOT_PATH_FILE).read_text().splitlines())
PACKING = """
import gc, json, marshal, types
from tradewind.worker import child, packing

before = {each: each.__code__ for each in gc.get_objects() if type(each) is types.FunctionType}
packing.pack_code()
moved = {each: code for each, code in before.items() if each.__code__ is not code}

def facts(code):
    return code, code.co_filename, code.co_qualname, list(code.co_positions()), code.co_exceptiontable

assert all(facts(each.__code__) == facts(code) for each, code in moved.items())
print(json.dumps([f"{each.__globals__['__name__']}:{code.co_qualname}" for each, code in moved.items()]))
"""
NOTING = """
import atexit
called = set()
sys.settrace(lambda frame, *_: called.add(f"{frame.f_globals['__name__']}:{frame.f_code.co_qualname}"))
atexit.register(lambda: note("called", *called))
"""


def test_the_listed_functions_get_equal_code_in_a_new_place():
    moved = set(json.loads(subprocess.check_output([sys.executable, "-c", PACKING])))
    assert {"tradewind.worker.attempt:run_attempt", "logging:Logger.info"} <= moved <= HOT_PATH


def test_the_list_has_what_a_task_runs(home):
    home.set(core__airflow_version=2)
    write_dag(home, "d", "task(lambda: 1, task_id='t')()", top=NOTING)
    home.start_scheduler()
    home.finished_runs("d")

    ours = {entry for entry in home.lines("called")[-1].split() if entry.startswith("tradewind.")}
    missing = ours - HOT_PATH
    assert len(ours) > 100
    assert len(missing) < len(ours) / 10, "Run `make hot-path`."
