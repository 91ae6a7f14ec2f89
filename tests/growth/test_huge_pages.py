"""What a warm parent asks of Linux for its memory takes none that it does not use, and leaves nothing behind."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is asked.")

START = """
import importlib, json, mmap, psutil
from tradewind.worker import huge_pages

def anonymous():
    return [each for each in psutil.Process().memory_maps(grouped=False) if each.path == "[anon]"]
"""
IMPORTING = """
def posts():
    return {each.addr for each in anonymous() if each.perms == "---p"}

kept = []
with huge_pages.keeping_objects_together():
    before = posts()
    for name in "_bz2 _lzma _decimal _sqlite3 _pickle pyexpat _csv _json _heapq cmath".split():
        importlib.import_module(name)
        kept.append([bytes(400) for _ in range(2500)])
print(json.dumps([max(each.size for each in anonymous()) >> 20, len(before - posts())]))
"""


def answer_of(source):
    return json.loads(subprocess.check_output([sys.executable, "-c", START + source]))


def test_objects_lie_in_one_stretch_though_modules_are_mapped_meanwhile():
    longest_mib, removed_posts = answer_of(IMPORTING)
    assert longest_mib >= 5, "Of the 10 MiB, each stretch would otherwise have 1 or 2."
    assert removed_posts >= 10


def test_memory_that_is_only_reserved_is_not_filled():
    source = """
sparse = mmap.mmap(-1, 256 << 20, flags=mmap.MAP_PRIVATE)
for offset in range(0, len(sparse), 2 << 20):
    sparse[offset] = 1
before = psutil.Process().memory_info().rss
huge_pages.collapse()
print((psutil.Process().memory_info().rss - before) >> 20)
"""
    assert answer_of(source) < 16


def test_a_system_that_hides_its_maps_is_let_be():
    assert answer_of("del psutil.Process.memory_maps\nprint(json.dumps(huge_pages.collapse()))") is None
