"""A bare loop: for each task it forks, executes the DAG file, writes a log line and durably commits a row.

It is run as a script in a home, with the name of a function of `Loop`, a DAG file and a number.
"""

import gc
import os
import sqlite3
import sys
import time
import traceback

import tradewind.as_airflow  # noqa: F401


def compiled(path):
    with open(path) as file:
        return compile(file.read(), path, "exec")


def execute(code):
    names = {"__name__": "dag_file", "__file__": code.co_filename}
    exec(code, names)
    return names


def fork(action, *arguments):
    if os.fork() == 0:
        try:
            action(*arguments)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def reap():
    if os.wait()[1]:
        sys.exit("A child failed.")


def parse(path):
    execute(compiled(path))


class Loop:
    def __init__(self, path):
        sys.path.insert(0, os.path.dirname(path))
        os.makedirs("logs", exist_ok=True)
        self.path, self.code = path, compiled(path)
        self.database = sqlite3.connect("floor.db", isolation_level=None)
        self.database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS ended (at)"
        )
        # Imports all that the file needs, which is what makes this process warm.
        execute(self.code)
        gc.freeze()

    def commit(self):
        self.database.execute("INSERT INTO ended VALUES (?)", [time.time()])

    def task(self, name, run):
        execute(self.code)["work"].stamp(name, run)
        with open(f"logs/{os.getpid()}.log", "w") as log:
            log.write(f"{name} is done\n")

    def run(self, name, run="-"):
        fork(self.task, name, run)
        reap()
        self.commit()

    def on_all_cores(self, action, arguments, after_each):
        cores = min(os.cpu_count(), len(arguments))
        for number in range(len(arguments) + cores):
            if number >= cores:
                reap()
                after_each()
            if number < len(arguments):
                fork(action, *arguments[number])

    def chain(self, size):
        for name in ("gate", *(f"t{number}" for number in range(size))):
            self.run(name)

    def fan_out(self, size):
        self.run("gate")
        self.on_all_cores(self.task, [(f"t{number}", "-") for number in range(size)], self.commit)

    def backfill(self, size):
        for run in range(size):
            self.run("t0", run)
            self.run("t1", run)

    def cron(self, size):
        for _ in range(size):
            tick = time.time() + 0.1
            time.sleep(0.1)
            self.commit()
            self.run("t0", tick)

    def new_file(self, _):
        print(time.time())
        fork(parse, self.path)
        reap()
        self.commit()
        self.run("t0")

    def parse_folder(self, _):
        paths = [(entry.path,) for entry in os.scandir(os.path.dirname(self.path))]
        began = time.time()
        self.on_all_cores(parse, paths, lambda: None)
        self.commit()
        print(time.time() - began)


if __name__ == "__main__":
    getattr(Loop(sys.argv[2]), sys.argv[1])(int(sys.argv[3]))
