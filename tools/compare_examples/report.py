"""Counts and differences, for one folder of examples."""

from pathlib import Path

import plan


def show(title, packages, folder, theirs, ours, load_only):
    """Prints them, and tells whether there was no difference."""

    def is_here(path):
        return Path(path).resolve().is_relative_to(folder.resolve())

    def errors_of(side):
        found = {Path(path).resolve(): text for path, text in side["errors"].items() if is_here(path)}
        return {path: text.strip().splitlines()[-1] for path, text in found.items()}

    dags = {name: dag for name, dag in sorted(theirs["dags"].items()) if is_here(dag["file"])}
    their_errors, our_errors = errors_of(theirs), errors_of(ours)
    notes = [f"Airflow cannot load {path.name}: {text}" for path, text in their_errors.items()]
    differences = []
    for path in sorted(our_errors.keys() - their_errors.keys()):
        lost = [name for name, dag in dags.items() if Path(dag["file"]).resolve() == path and name not in ours["dags"]]
        differences.append(f"{path.name} does not load ({', '.join(lost) or 'no DAG'}): {our_errors[path]}")
    extra = [name for name, dag in ours["dags"].items() if is_here(dag["file"]) and name not in dags]
    differences += [f"{name}: only Tradewind has it" for name in extra]
    counts = dict.fromkeys(("same graph", "run", "same states"), 0)
    for name, dag in dags.items():
        if name not in ours["dags"]:
            if Path(dag["file"]).resolve() not in our_errors:
                differences.append(f"{name}: only Airflow has it")
            continue
        our_dag = ours["dags"][name]
        unlike = _unlike(dag["tasks"], our_dag["tasks"])
        counts["same graph"] += not unlike
        differences += [f"{name}: downstream of {each}" for each in unlike]
        if name in plan.NOT_RUN:
            notes.append(f"{name} is not run: it {plan.NOT_RUN[name]}")
        elif not load_only:
            unlike = _unlike_runs(dag["runs"], our_dag["runs"])
            counts["run"] += 1
            counts["same states"] += not unlike
            differences += [f"{name}: {each}" for each in unlike]
    files = {dag["file"] for dag in dags.values()}
    print(f"{title}, {folder.relative_to(packages)}")
    print(f"  files with DAGs {len(files)}, DAGs {len(dags)},", ", ".join(f"{k} {n}" for k, n in counts.items()))
    print("".join(f"  {line}\n" for line in notes) + "".join(f"  DIFFERS {line}\n" for line in differences))
    return not differences


def _unlike(theirs, ours):
    pairs = {key: (theirs.get(key, "absent"), ours.get(key, "absent")) for key in sorted(theirs.keys() | ours.keys())}
    return [f"{key}: Airflow {one}, Tradewind {other}" for key, (one, other) in pairs.items() if one != other]


def _unlike_runs(theirs, ours):
    """How many runs a number of asset events make depends on timing, so runs that ended alike count as one."""

    def endings(runs):
        by_kind = {}
        for run in runs:
            kind = run["type"].replace("dataset", "asset")
            for name, state in {"run": run["state"], **run["tasks"]}.items():
                by_kind.setdefault(f"{kind} {name}", set()).add(state or "none")
        return {key: " and ".join(sorted(states)) for key, states in by_kind.items()}

    has_ended = theirs and all(run["state"] in ("success", "failed") for run in theirs)
    return _unlike(endings(theirs), endings(ours)) + ([] if has_ended else ["Airflow did not finish its run"])
