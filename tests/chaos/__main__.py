"""Runs tasks on a cluster while its parts are killed, frozen, restarted and cut off, and judges what the tasks wrote.

It needs Linux, root, PostgreSQL and Redis. The seed fixes the order of the faults and the pauses, not what they meet.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.chaos.hosts import ISOLATED, what_is_lacking
from tests.support.services import Postgres, Redis

FEWEST_TASKS = 100


def lacking():
    missing = [kind.name for kind in (Postgres, Redis) if not kind.programs()]
    return f"{' and '.join(missing)}: run `.ci/services install`" if missing else what_is_lacking()


def main():
    parser = argparse.ArgumentParser("python -m tests.chaos", description=__doc__)
    parser.add_argument("--tasks", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=int, default=20, help="task_instance_heartbeat_timeout, in seconds")
    parser.add_argument("--once", action="store_true", help="deal each fault once, not until the tasks are done")
    parser.add_argument("--keep", action="store_true", help="keep the homes and logs, as after a failure")
    options = parser.parse_args()
    if options.tasks < FEWEST_TASKS or options.timeout < 3:
        parser.error(f"it takes at least {FEWEST_TASKS} tasks, and a timeout of at least 3")
    if need := lacking():
        sys.exit(f"The trial needs {need}.")
    folder = Path(tempfile.mkdtemp(prefix="tradewind-chaos-"))
    # PostgreSQL runs as another user, and keeps its data in here.
    folder.chmod(0o711)
    words = map(str, (folder, options.tasks, options.seed, options.timeout, int(options.once)))
    # No proxy can be reached from in there.
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    keeps = options.keep
    try:
        code = subprocess.run(
            [*ISOLATED, sys.executable, "-m", "tests.chaos.trial", *words],
            env=env | {"TMPDIR": str(folder)},
            cwd=Path(__file__).parents[2],
            # Ctrl-C reaches only this process, which then kills all of them.
            start_new_session=True,
        ).returncode
        keeps |= code != 0
        return code
    except KeyboardInterrupt:
        return 130
    finally:
        if keeps:
            print(f"The homes and logs are kept in {folder}")
        else:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
