"""What to use in place of the parts of Airflow that Tradewind does not have."""

import re

# From a pattern for the whole of a missing dotted name, less "airflow.". The first that matches is given.
_ADVICE = {
    r"listeners\.\w+|sdk\.(_shared\.)?listeners?": "Listeners are never called. Use callbacks, set by a task_policy.",
    r"www|www_rbac|api_fastapi|api_connexion": "Airflow's web server cannot be extended here. Remove the view.",
    r"jobs": "It has no table of jobs. Use `tradewind jobs check`.",
    r"executors": "Tasks run where the scheduler's settings say. Remove the executor.",
    r"utils\.db\.(initdb|resetdb|upgradedb)": "Its database is made on first use. Remove the call.",
    r"utils\.log\.\w+_handler": "It writes its own log files. Read them with `tradewind tasks logs`.",
    r"providers\.standard\.\w+\.hitl(\.\w+)?": (
        "Human-in-the-loop tasks are not supported. Use a sensor that waits for a variable or a file."
    ),
    r"kubernetes|(contrib\.)?(operators|sensors|hooks)(\.\w+){0,2}": (
        "If it is for a database or another service, install that provider and import it from airflow.providers. "
        "docs/compatibility.md lists what is supported."
    ),
}


def advice_on(missing: str) -> str | None:
    name = missing.removeprefix("airflow.")
    return next((advice for pattern, advice in _ADVICE.items() if re.fullmatch(pattern, name)), None)
