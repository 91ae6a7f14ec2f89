"""The work of the benchmark's tasks: each appends one line that says when and where it ran."""

import os
import time
from pathlib import Path

CHAIN_LENGTH = 20
FAN_WIDTH = 200


def stamp(execution, run_id, ti):
    with open(Path(os.environ["STAMPS"], run_id), "a") as file:
        file.write(f"{ti.task_id} {time.time()} {os.getpid()} {execution}\n")


def gate(execution, run_id, ti):
    """Holds the run until the command that triggered it has exited, so that the two do not share the CPU."""
    while not Path(os.environ["STAMPS"], f"{run_id}.go").exists():
        time.sleep(0.01)
    stamp(execution, run_id, ti)
