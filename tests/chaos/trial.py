"""One trial, from within its namespaces: start the work, deal the faults, let it finish, and judge."""

import contextlib
import sys
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from tests.chaos.faults import Faults
from tests.chaos.installation import Installation, Stuck
from tests.chaos.plan import expected_tasks, make_plan
from tests.chaos.verdicts import judge, unsuccessful_runs

_MOST_BREACHES_SHOWN = 10


def run_trial(folder, task_count, seed, timeout_seconds, is_once):
    """Says whether every verdict is clean."""
    began, plan = time.monotonic(), make_plan(task_count, timeout_seconds, seed)
    expected, site = expected_tasks(plan["dags"]), Installation(folder, plan, timeout_seconds)
    # The long ones seldom get to their end between two faults.
    short_count = sum(task[0] not in ("long", "stubborn") for task in expected)

    def progress():
        ended = {each.task for each in site.attempts() if each.ending == "end"}
        return sum(task[0] not in ("long", "stubborn") for task in ended) / short_count

    faults, stuck = Faults(site, seed, lambda: is_once or progress() > 0.95), []
    try:
        site.start()
        site.backfill("backfilled")
        site.trigger("stubborn", plan["dags"]["stubborn"]["days"][0])
        site.wait_for(progress, "the first task")
        _side_by_side(site, [lambda: _keep_triggering(site, progress), *faults.lanes()])
        (site.home.out / "calm").touch()
        _finish(site, expected)
    except Stuck as error:
        stuck.append(str(error))
    site.is_abandoned.clear()
    verdicts = judge(expected, site.records())
    verdicts["runs that did not succeed"] = unsuccessful_runs(expected, site.run_states())
    verdicts["waits given up"] = stuck
    verdicts["services that ended by themselves"] = [host.name for host in site.hosts if not host.is_serving]
    verdicts["processes and files left behind"] = [] if stuck else _shut_down(site)
    verdicts["tracebacks and passwords in the services' logs"] = _in_logs(site)

    print(f"\nseed {seed}, heartbeat timeout {timeout_seconds} s, {time.monotonic() - began:.0f} s in all")
    for name, count in (_counts(site) | faults.counts).items():
        print(f"{count:6} {name}")
    print()
    for name, breaches in verdicts.items():
        print(f"{len(breaches):6} {name}", *breaches[:_MOST_BREACHES_SHOWN], sep="\n         ")
    return not any(verdicts.values())


def _side_by_side(site, jobs):
    with ThreadPoolExecutor(len(jobs)) as threads:
        done, _ = wait([threads.submit(job) for job in jobs], return_when=FIRST_EXCEPTION)
        if errors := [job.exception() for job in done if job.exception()]:
            site.is_abandoned.set()
            raise errors[0]


def _keep_triggering(site, progress):
    days = site.plan["dags"]["triggered"]["days"]
    for number, day in enumerate(days):
        site.wait_for(lambda number=number: progress() >= 0.8 * number / len(days), "the tasks to go on")
        site.trigger("triggered", day)


def _finish(site, expected):
    planned = len({task[:2] for task in expected})

    def ended():
        time.sleep(0.2)
        return sum(state in ("success", "failed") for *_, state in site.run_states())

    while (so_far := ended()) < planned:
        site.wait_for(lambda: ended() > so_far, "the next run to end")


def _shut_down(site):
    """Gives what a clean stop leaves. The workers go first, as they may still have something to report."""
    for hosts in (site.workers, [site.web, *site.schedulers]):
        for host in hosts:
            if host.is_serving:
                host.service.terminate()
        with contextlib.suppress(Stuck):
            site.wait_for(lambda hosts=hosts: not any(host.processes() for host in hosts), "all to stop")
    left = [f"{host.name}: {' '.join(each.cmdline())}" for host in site.hosts for each in host.processes()]
    return left + [str(path) for host in site.hosts for path in host.home.root.glob("**/attempts/*")]


def _in_logs(site):
    words = ("Traceback", site.postgres.password, site.redis.password)
    logs = [path for host in site.hosts for path in (host.log, *host.home.root.glob("**/guard.log"))]
    return [f"{word} in {path}" for path in logs for word in words if word in path.read_text()]


def _counts(site):
    tasks = site.records().by_task()
    retried = [attempt for attempts in tasks.values() for attempt in attempts[:-1]]
    endings = Counter(attempt.ending for attempt in retried)
    runs = {(task[0], attempts[0].run_id) for task, attempts in tasks.items()}
    kinds = Counter(run_id.partition("__")[0] for _, run_id in runs)
    finals = [attempts[-1] for attempts in tasks.values()]
    return {
        "tasks": len(tasks),
        "tasks whose last try outlasted the heartbeat timeout": sum(
            each.seconds > site.timeout_seconds for each in finals
        ),
        **{f"{kind} runs": kinds[kind] for kind in ("scheduled", "manual", "backfill")},
        "retries": len(retried),
        "retries after a planned failure": endings["fail"],
        "retries of a try that was cut short": endings[None],
        "retries of a try that had done its work, but was not heard in time": endings["end"],
    }


if __name__ == "__main__":
    sys.exit(not run_trial(Path(sys.argv[1]), *map(int, sys.argv[2:])))
