"""Sends KILL to the scheduler, its warm parents and tasks, on one machine with SQLite, while
scheduled runs, backfills and triggers go on. Then judges what the tasks wrote and what the store holds.

It needs Linux. The seed fixes the order of the kills and the pauses, not what they meet.
"""

import argparse
import contextlib
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from sqlalchemy import select

from tests.chaos import verdicts
from tests.chaos.plan import expected_tasks, make_plan_for_kills
from tests.chaos.records import Records
from tests.support.home import Home, wait_until
from tradewind.store.tables import attempt
from tradewind.worker.attempt_files import AttemptFiles

_MOST_BREACHES_SHOWN = 10


class Trial:
    def __init__(self, home, kill_count, seed):
        self._home, self._kill_count, self._chance = home, kill_count, random.Random(seed)
        self.plan = make_plan_for_kills(kill_count, seed)
        self._expected = expected_tasks(self.plan["dags"])
        self._records, self._records_file = Records(), (home.out / "records").open("a+b")
        self._unread = b""
        self._unended = {task for task in self._expected if task[0] not in ("stubborn", "triggered")}
        self._kills, self._killed_attempts = Counter(), set()
        # Each command's process, with its words and the runs that it stands for.
        self._commands = {}
        self._schedulers, self._stuck = [], []

    def run(self):
        home = self._home
        home.env["BOOTED"] = "0"
        home.set(core__parallelism=self.plan["parallelism"], core__killed_task_cleanup_time=0.5)
        (home.out / "plan.json").write_text(json.dumps(self.plan))
        home.copy(Path(__file__).with_name("dag_file.py"))
        for name, slots in self.plan["pools"].items():
            home.run("pools", "set", name, slots, "")
        self._schedulers.append(home.start_scheduler())
        try:
            self._deal_kills()
            (home.out / "calm").touch()
            self._finish()
        except AssertionError as error:
            self._stuck.append(str(error))

    def _deal_kills(self):
        ways = [self._kill_scheduler, self._kill_warm_parent, self._kill_task]
        deck = [ways[number % len(ways)] for number in range(self._kill_count)]
        self._chance.shuffle(deck)
        self._start_backfills()
        days = self.plan["dags"]["triggered"]["days"]
        for number, kill in enumerate(deck):
            for day in days[number * len(days) // len(deck) : (number + 1) * len(days) // len(deck)]:
                self._command("triggered", [day], "dags", "trigger", "triggered", "-e", day)
            # With none to wait for, a scheduler or a parent is hit while it starts.
            wanted = len(self._read().attempts) + self._chance.randint(0, 3)
            wait_until(lambda wanted=wanted: len(self._read().attempts) >= wanted or self._is_idle(), "more tasks")
            time.sleep(self._chance.uniform(0, 0.05))
            self._kills["kills that came while scheduled or backfilled runs were unfinished"] += not self._is_idle()
            wait_until(kill, "a process to kill")
            self._kills[f"kills of a {kill.__name__.removeprefix('_kill_').replace('_', ' ')}"] += 1

    def _start_backfills(self):
        first = self.plan["dags"]["stubborn"]["days"][0]
        self._command("stubborn", [first], "dags", "trigger", "stubborn", "-e", first)
        # From the last day backwards, while catch-up comes from the first: both want the days in between.
        days = self.plan["dags"]["backfilled"]["days"]
        self._command("backfilled", days[1:], "dags", "backfill", "backfilled", "-s", days[1], "-e", days[-1], "-B")
        self._command("backfilled", days[:1], "dags", "unpause", "backfilled")
        shape = self.plan["dags"]["backfilled_alone"]
        flags = ("--from-date", shape["days"][0], "--to-date", shape["days"][-1], "--max-active-runs")
        words = ("backfill", "create", "--dag-id", "backfilled_alone", *flags, shape["runs_at_once"])
        self._command("backfilled_alone", shape["days"], *words)

    def _command(self, dag_id, days, *words):
        self._commands[self._home.start(*words)] = " ".join(map(str, words)), {(dag_id, day) for day in days}

    def _kill_scheduler(self):
        scheduler = self._schedulers[-1]
        scheduler.kill()
        scheduler.wait()
        self._schedulers.append(self._home.start("scheduler"))
        return True

    def _kill_warm_parent(self):
        for process in psutil.Process(self._schedulers[-1].pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if "tradewind.worker.parent" in process.cmdline():
                    process.kill()
                    return True
        return False

    def _kill_task(self):
        folder = self._home.state / "attempts"
        claimed = {path.name for path in folder.iterdir() if not path.suffix}
        if len(self._killed_attempts) % 5 == 1:
            # Its shell ignores TERM and goes on, so a retry that does not wait for it is sure to be seen.
            claimed &= {key for key, each in self._read().attempts.items() if each.task[2] == "stubborn_shell"}
        # Ids are random. Draws from `self._chance` here would make the later ones depend on timing.
        for attempt_id in sorted(claimed - self._killed_attempts):
            status = AttemptFiles(folder).status(attempt_id)
            with contextlib.suppress(psutil.NoSuchProcess):
                if status and status.is_alive:
                    psutil.Process(status.pid).kill()
                    self._killed_attempts.add(attempt_id)
                    return True
        return False

    def _read(self):
        *lines, self._unread = (self._unread + self._records_file.read()).split(b"\n")
        for line in lines:
            if (noted := self._records.add(line.decode())).ending == "end":
                self._unended.discard(noted.task)
        return self._records

    def _is_idle(self):
        return not self._unended

    def _run_states(self):
        runs = [run for dag_id in self.plan["dags"] for run in self._home.runs(dag_id)]
        return [(run.dag_id, str(run.logical_date.date()), str(run.state)) for run in runs]

    def _finish(self):
        def ended():
            time.sleep(0.2)
            return sum(state in ("success", "failed") for *_, state in self._run_states())

        while (so_far := ended()) < len({task[:2] for task in self._expected}):
            wait_until(lambda: ended() > so_far, "the next run to end")
        wait_until(lambda: all(command.poll() is not None for command in self._commands), "the commands to end")
        self._schedulers[-1].terminate()
        wait_until(lambda: not self._home.processes(), "every process to exit")

    def verdicts(self):
        records, states, commands = self._read(), self._run_states(), self._commands
        with self._home.store.read() as transaction:
            results = dict(transaction.connection.execute(select(attempt.c.id, attempt.c.result)).all())
        promised = dict(commands[each] for each in commands if each.poll() == 0)
        logs = [each.output for each in (*self._schedulers, *commands)]
        return verdicts.judge(self._expected, records) | {
            "runs stored twice": verdicts.doubled_in_store(states),
            "runs that did not succeed": verdicts.unsuccessful_runs(self._expected, states),
            "limits overdrawn": verdicts.overdrawn(self.plan, records),
            "acknowledged commands lost": verdicts.lost_commands(promised, states),
            "commands that failed": [str(each.output) for each in commands if each.poll() != 0],
            "attempts stored otherwise than they went": verdicts.misrecorded(records, results, self._killed_attempts),
            "waits given up": self._stuck,
            "schedulers that ended by themselves": [
                str(each.output) for each in self._schedulers[:-1] if each.returncode != -9
            ],
            "files left in attempts/": [str(path) for path in (self._home.state / "attempts").iterdir()],
            "tracebacks in the logs of schedulers and commands": [
                str(path) for path in logs if "Traceback" in path.read_text()
            ],
        }

    def counts(self):
        tasks, runs = self._records.by_task(), [run for key in self.plan["dags"] for run in self._home.runs(key)]
        peaks = verdicts.peaks(self.plan, self._records)
        return {
            **dict(sorted(self._kills.items())),
            **Counter(f"{run.run_type} runs" for run in runs),
            "commands": len(self._commands),
            "tasks": len(tasks),
            "attempts": len(self._records.attempts),
            "attempts cut short": sum(each.ending is None for each in self._records.attempts.values()),
            "limits that were reached": sum(most == limit for most, limit in peaks.values()),
        }


def main():
    parser = argparse.ArgumentParser("python -m tests.chaos.kills", description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    # As Ctrl-C, it then ends all that the trial has started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, began = Path(tempfile.mkdtemp(prefix="tradewind-kills-")), time.monotonic()
    with contextlib.closing(Home(folder / "home")) as home:
        trial = Trial(home, options.kills, options.seed)
        trial.run()
        found = trial.verdicts()
        print(f"seed {options.seed}, {time.monotonic() - began:.0f} s in all")
        for name, count in trial.counts().items():
            print(f"{count:6} {name}")
    print()
    for name, breaches in found.items():
        print(f"{len(breaches):6} {name}", *breaches[:_MOST_BREACHES_SHOWN], sep="\n         ")
    if any(found.values()):
        sys.exit(f"The home and the logs are kept in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
