import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_tasks_that_a_test_runs_itself_end_as_on_airflow_2():
    source = f"import runpy, tradewind.as_airflow; runpy.run_path({str(HERE / 'by_hand_probe.py')!r})"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == json.loads((HERE / "by_hand_expected.json").read_text())
