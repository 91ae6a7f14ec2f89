"""The growth benchmark's own judgement, and that it still runs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.growth.figures import Comparison, Figure


@pytest.mark.parametrize(
    ("usual", "large", "rules", "verdict"),
    [
        (1, 1.4, {"most_growth": 1.5}, "flat"),
        (1, 1.6, {"most_growth": 1.5}, "NOT FLAT"),
        (0, 3, {"most_growth": 1.5, "resolution": 10}, "flat"),
        (11, 1, {"bound": 10}, "OVER ITS BOUND"),
        (0, 1, {"bound": 0}, "OVER ITS BOUND"),
        (1, 100, {}, ""),
    ],
)
def test_the_verdict(usual, large, rules, verdict):
    assert Comparison(*(Figure("cost", value, "ms", **rules) for value in (usual, large))).verdict == verdict


def test_a_small_trial_gives_a_table_and_an_exit_code_that_agrees(tmp_path):
    command = [sys.executable, "-m", "benchmarks.growth", "--only", "mapped", "--scale", "0.001", "--json"]
    done = subprocess.run([*command, tmp_path / "out"], cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert "| Map indexes | 5 | 50 |" in done.stdout, done.stderr
    checks = [each["check"] for each in json.loads((tmp_path / "out").read_text())["cases"]["mapped"]["figures"]]
    assert done.returncode == any(check.isupper() for check in checks)
