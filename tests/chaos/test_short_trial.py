import os
import re
import subprocess
import sys

import pytest

from tests.chaos.__main__ import lacking


@pytest.mark.timeout(600)
def test_every_fault_once_loses_and_doubles_nothing(request):
    if need := lacking():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the chaos trial needs {need}")
    command = [sys.executable, "-m", "tests.chaos", "--tasks=200", "--timeout=5", "--once"]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    counts = {name: int(count) for count, name in re.findall(r"(?m)^ *(\d+) (\w.*)$", done.stdout.split("\n\n")[1])}
    assert counts["tasks"] >= 200
    # Every kind of fault, run and retry, but for the one that takes a fault at just the wrong instant.
    assert [name for name, count in counts.items() if not count and "not heard in time" not in name] == []
