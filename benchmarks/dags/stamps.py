"""The work of the benchmark's tasks: each appends one line that says when and where it ran."""

import os
import time


def write(job, run, name, execution):
    line = f"{run} {name} {time.time()} {os.getpid()} {execution}\n"
    with open(os.path.join(os.environ["STAMPS"], job), "a") as file:
        file.write(line)


def wait_at_gate(job):
    """Holds the run until the command that triggered it has exited, so that the two do not share the CPU."""
    folder = os.environ["STAMPS"]
    while os.path.exists(folder) and not os.path.exists(os.path.join(folder, f"{job}.go")):
        time.sleep(0.01)


class Work:
    """Made once at the top of a file, so that its stamps tell one execution of the file from another."""

    def __init__(self, job):
        self.job, self.execution = job, os.urandom(8).hex()

    def stamp(self, name, run="-"):
        write(self.job, run, name, self.execution)

    def gate(self):
        self.step("gate")

    def step(self, name):
        if name == "gate":
            wait_at_gate(self.job)
        self.stamp(name)

    def stamp_tick(self, name, data_interval_end):
        self.stamp(name, run=data_interval_end.timestamp())
