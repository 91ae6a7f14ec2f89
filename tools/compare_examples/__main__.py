"""Compares Tradewind with an Airflow on the example DAGs in that Airflow's packages. See README.md."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).absolute().parent
FOLDERS = ("airflow/example_dags", "airflow/providers/standard/example_dags")


def environment(cache: Path, side: Path) -> dict[str, str]:
    """For a side whose folder is made anew."""
    shutil.rmtree(side, ignore_errors=True)
    (side / "tmp").mkdir(parents=True)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "TRADEWIND"))}
    return inherited | {
        "PYTHONPATH": os.pathsep.join([str(HERE / "site"), str(cache / "libraries")]),
        "TMPDIR": str(side / "tmp"),
        "AIRFLOW_CONN_FS_DEFAULT": '{"conn_type": "fs", "extra": {"path": "/"}}',
    }


def record_airflow(venv: Path, folders: list[Path], cache: Path) -> None:
    if not (cache / "libraries").exists():
        # Airflow 2's examples leave out their virtualenv tasks without it.
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", cache / "libraries", "virtualenv"]
        subprocess.run(install, check=True)
    home = cache / "airflow"
    env = environment(cache, home) | {"AIRFLOW_HOME": str(home), "PATH": f"{venv}/bin:{os.environ['PATH']}"}
    print(f"Recording Airflow, which takes some minutes. Its output is in {home}/output.log", file=sys.stderr)
    with (home / "output.log").open("w") as log:
        command = [venv / "bin/python", HERE / "airflow_side.py", cache / "airflow.json", *folders]
        subprocess.run(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="a virtual environment with Airflow 2.11 or 3.3")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), f"tradewind-examples-{os.getuid()}"))
    parser.add_argument("--record", action="store_true", help="record Airflow again")
    parser.add_argument("--load-only", action="store_true", help="compare the graphs, and run nothing on Tradewind")
    options = parser.parse_args()
    venv = options.venv.absolute()
    found = list(venv.glob("lib/*/site-packages/apache_airflow-*.dist-info"))
    if not found:
        parser.error(f"{venv} is not a virtual environment with apache-airflow in it.")
    packages, version = found[0].parent, found[0].stem.partition("-")[2]
    folders = [packages / name for name in FOLDERS if (packages / name).is_dir()]
    cache = options.cache.absolute() / version
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["EXAMPLES_CACHE"] = str(cache.parent)
    os.nice(5)

    if options.record or not (cache / "airflow.json").exists():
        record_airflow(venv, folders, cache)
    theirs = json.loads((cache / "airflow.json").read_text())

    import report
    import tradewind_side

    env = environment(cache, cache / "tradewind") | {
        "TRADEWIND__CORE__AIRFLOW_VERSION": version[0],
        "EXAMPLES_TRADEWIND_PREFIX": sys.prefix,
        "EXAMPLES_SITE_PACKAGES": str(packages),
    }
    ours = tradewind_side.record(cache / "tradewind", env, folders, theirs["dags"], options.load_only)
    (cache / "tradewind.json").write_text(json.dumps(ours, indent=1))
    alike = [report.show(f"Airflow {version}", packages, folder, theirs, ours, options.load_only) for folder in folders]
    return 0 if all(alike) else 1


sys.exit(main())
