"""The promises, judged from the plan and what the tasks wrote. Each gives the breaches that it finds."""

from collections import defaultdict
from itertools import pairwise


def judge(expected, records):
    tasks = records.by_task()
    return {name: list(find(expected, tasks)) for name, find in _VERDICTS.items()}


def _lost(expected, tasks):
    for task in expected:
        if task not in tasks or tasks[task][-1].ending != "end":
            yield f"{' '.join(task)} never ran to its end"


def _run_twice(_, tasks):
    for attempts in tasks.values():
        tries = set()
        for attempt in attempts:
            if len(attempt.starter_pids) > 1:
                yield f"{attempt} was started by the processes {attempt.starter_pids}"
            if (attempt.run_id, attempt.try_number) in tries:
                yield f"{attempt} repeats the number of a try"
            tries.add((attempt.run_id, attempt.try_number))


def _at_once(_, tasks):
    for attempts in tasks.values():
        for earlier, later in pairwise(attempts):
            if earlier.last > later.first:
                yield f"{earlier} went on beside {later}"


def _doubled_runs(expected, tasks):
    run_ids = defaultdict(set)
    for task, attempts in tasks.items():
        run_ids[task[:2]].update(attempt.run_id for attempt in attempts)
    planned = {task[:2] for task in expected}
    for run, ids in run_ids.items():
        if len(ids) > (run in planned):
            yield f"{' '.join(run)} ran as {sorted(ids)}"


def _too_early(expected, tasks):
    for task, attempts in tasks.items():
        for upstream in expected.get(task, ()):
            before = tasks.get(upstream, [None])[-1]
            if before is None or before.ending != "end" or before.last > attempts[0].first:
                yield f"{attempts[0]} did not wait for {before or upstream[2]}"


def _wrong_xcoms(expected, tasks):
    for task, attempts in tasks.items():
        returned = sorted(tasks[upstream][-1].id for upstream in expected.get(task, ()) if upstream in tasks)
        for attempt in attempts:
            if sorted(attempt.pulled) != returned:
                yield f"{attempt} pulled {attempt.pulled} in place of {returned}"


_VERDICTS = {
    "tasks lost": _lost,
    "attempts run twice": _run_twice,
    "attempts of one task at once": _at_once,
    "runs doubled": _doubled_runs,
    "tasks started before their upstream ended": _too_early,
    "XComs stale or missing": _wrong_xcoms,
}


def unsuccessful_runs(expected, states):
    """The one verdict that needs the database. `states` has the DAG, logical day and state of each run there."""
    missing = {task[:2] for task in expected} - {run[:2] for run in states}
    return [" ".join(run) for run in states if run[2] != "success"] + [f"{' '.join(run)} is missing" for run in missing]
