"""The promises, judged from the plan and what the tasks wrote. Each gives the breaches that it finds."""

from collections import Counter, defaultdict
from itertools import accumulate, pairwise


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
    """`states` has the DAG, logical day and state of each run in the database."""
    missing = {task[:2] for task in expected} - {run[:2] for run in states}
    return [" ".join(run) for run in states if run[2] != "success"] + [f"{' '.join(run)} is missing" for run in missing]


def peaks(plan, records):
    """For each limit, by its name: the most that were seen at work at once, and the most that are allowed."""
    spans, runs, limits = defaultdict(list), defaultdict(list), {"parallelism": plan["parallelism"]}
    limits |= {f"the pool {name}": slots for name, slots in plan["pools"].items()}
    for dag_id, shape in plan["dags"].items():
        limits[f"max_active_tasks of {dag_id}"] = shape["tasks_at_once"]
        limits[f"max_active_runs of {dag_id}"] = shape["runs_at_once"]
    for attempt in records.attempts.values():
        dag_id = attempt.task[0]
        runs[dag_id].append(attempt)
        for name in ("parallelism", f"the pool {plan['dags'][dag_id]['pool']}", f"max_active_tasks of {dag_id}"):
            spans[name].append((attempt.first, attempt.last))
    most = {name: _most_at_once(each) for name, each in spans.items()}
    for dag_id in plan["dags"]:
        most[f"max_active_runs of {dag_id}"] = _most_runs_at_once(runs[dag_id])
    return {name: (most.get(name, 0), limit) for name, limit in limits.items()}


def _most_runs_at_once(attempts):
    """While a command leads, the scheduler's runs are held, and those between tasks leave their places to a backfill.

    So a run counts from its first line to its last among those of its kind, and among all only while a task runs.
    """
    by_kind = defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        by_kind[attempt.run_id.partition("__")[0]][attempt.run_id] += [attempt.first, attempt.last]
    of_kinds = [_most_at_once([(min(each), max(each)) for each in runs.values()]) for runs in by_kind.values()]
    at_work = [len({each.run_id for each in attempts if each.first <= start.first <= each.last}) for start in attempts]
    return max(of_kinds + at_work, default=0)


def _most_at_once(spans):
    edges = sorted([(first, False) for first, _ in spans] + [(last, True) for _, last in spans])
    return max(accumulate(-1 if is_end else 1 for _, is_end in edges), default=0)


def overdrawn(plan, records):
    return [
        f"{name} is {limit}, and {most} ran" for name, (most, limit) in peaks(plan, records).items() if most > limit
    ]


def doubled_in_store(states):
    return [
        f"{' '.join(run)} has {count} runs" for run, count in Counter(run[:2] for run in states).items() if count > 1
    ]


def lost_commands(promised, states):
    """`promised` has each command that exited with 0, and the DAG and day of each run that it stands for."""
    stored = {run[:2] for run in states}
    return [f"`{command}` made no {' '.join(run)}" for command, runs in promised.items() for run in runs - stored]


def misrecorded(records, results, killed):
    """`results` is what the store has for each attempt's id. Only the `killed` may differ from what they wrote."""
    breaches = [
        f"{key} succeeded unseen" for key in results.keys() - records.attempts.keys() if results[key] == "success"
    ]
    for key, attempt in records.attempts.items():
        allowed = {"end": {"success"}, "fail": {"failed"}, None: set()}[attempt.ending]
        if results.get(key) not in allowed | ({"failed"} if key in killed else set()):
            breaches.append(f"{attempt} wrote {attempt.ending}, and is stored as {results.get(key)}")
    return breaches
