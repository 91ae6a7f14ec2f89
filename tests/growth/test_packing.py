"""A warm parent moves the code that tasks run, by a list that has to keep up with that code."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other C libraries' holes are left.")
def test_malloc_no_longer_gives_out_the_holes_of_a_parent():
    source = """
import ctypes
from tradewind.worker import packing

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_size_t, [ctypes.c_size_t]
sizes = [24, 200, 1000, 3000] * 20
holes = [libc.malloc(size) for size in sizes for _ in "ab"][::2]
libc.malloc(100_000)  # Or the last would be part of the free space at the end.
for hole in holes:
    libc.free(hole)
packing.fill_holes()
print(len({libc.malloc(size) for size in sizes} & set(holes)))
"""
    assert int(subprocess.check_output([sys.executable, "-c", source])) == 0
