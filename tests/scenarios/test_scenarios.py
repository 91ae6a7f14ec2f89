"""Each scenario ends as it did on real Airflow. See README.md."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.home import TRADEWIND

HERE = Path(__file__).parent
FAMILIES = sorted({path.stem.partition("_")[0] for path in (HERE / "expected").glob("*.json")})


@pytest.mark.timeout(400)
@pytest.mark.parametrize("family", FAMILIES)
def test_scenarios_end_as_on_airflow(family):
    expected = len(list((HERE / "expected").glob(f"{family}_*.json")))
    command = [sys.executable, HERE / "check.py", "--cli", TRADEWIND, "--only", f"{family}_*", "--timeout", "200"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith(f"{expected}/{expected} passed\n"), done.stdout + done.stderr
