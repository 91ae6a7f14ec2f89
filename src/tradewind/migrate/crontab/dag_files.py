"""The text of a job's DAG file, and the mark by which a later import knows it."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from tradewind.migrate.crontab.reading import Job

_MARK = re.compile(rb"^# import-crontab: (\w{12}) (\w{6}) (\w{6}) (\w{6})\b", re.MULTILINE)
_LINE_WIDTH = 100
_MAX_NAME_CHARACTERS = 40
# Words that say how a job is run, and not what it does.
_WRAPPERS = re.compile(
    r"(ba|da|z)?sh|python[\d.]*|perl|php[\d.]*|ruby|node|java|env|nice|ionice|nohup|timeout|sudo|exec|chronic|flock|"
    r"uv|poetry|bundle|run|if|then|-.*|\d+\w?|\w+=.*|.*\.lock"
)
_PREPARATIONS = ("cd", "test", "[", "[[", "sleep", "source", ".", "export", "command", "umask", "set")


class Mark(NamedTuple):
    """Digests. No secret's value goes into them, as a weak one could be found again by trying."""

    job: str
    settings: str
    source: str
    user: str

    def may_be_of(self, user: str | None) -> bool:
        """A user's crontab has an owner when `crontab -l` gives it, and none as a file. It is the same crontab."""
        return user is None or self.user in (digest(user), digest(None))


def digest(*facts: object, size: int = 3) -> str:
    return hashlib.blake2b(json.dumps(facts, sort_keys=True).encode(), digest_size=size).hexdigest()


def mark_of(job: Job, zone: str, plain_env: Mapping[str, str], source: str) -> Mark:
    return Mark(
        digest(job.times, job.command.strip(), job.stdin, size=6),
        digest(zone, plain_env, sorted(job.env)),
        digest(source),
        digest(job.user),
    )


def marks_in(content: bytes) -> list[Mark]:
    return [Mark(*map(bytes.decode, found)) for found in _MARK.findall(content)]


def name_for(command: str) -> str:
    """After the program that does the work: `cd /srv && nice python3 ./send-report.py -v` gives cron_send_report."""
    steps = [step.split() for step in re.split(r"&&|\|\||[;|(){}]", command)]
    words = next((step for step in steps if step and step[0] not in _PREPARATIONS), [])
    names = (word.strip("\"'").rpartition("/")[2] for word in words if not re.match(r"\w+=|-", word))
    program = next((name for name in names if not _WRAPPERS.fullmatch(name)), "")
    name = "_".join(re.findall(r"[a-z0-9]+", re.sub(r"\.\w{1,4}$", "", program.lower())))
    return f"cron_{name[:_MAX_NAME_CHARACTERS].rstrip('_') or 'job'}"


def dag_file(
    dag_id: str, job: Job, zone: str, env: Mapping[str, str], secret_env: Mapping[str, str], source: str, mark: Mark
) -> str:
    of_dag = [
        _text(dag_id),
        *([f"description={_text(job.description)}"] if job.description else []),
        f"schedule=crontab({_text(job.times)}, tz={_text(zone)})",
        "catchup=False",
        "max_active_runs=16,  # Cron lets runs overlap. With 1, each waits for the one before.",
        "is_paused_upon_creation=True",
        'tags=["crontab"]',
    ]
    of_task = [
        'task_id="run"',
        f"command={_text(job.command)}",
        *([f"stdin={_text(job.stdin)}"] if job.stdin else []),
        *([f"user={_text(job.user)}"] if job.user else []),
        *([_mapping("env", env)] if env else []),
        *([_mapping("secret_env", secret_env)] if secret_env else []),
        "retries=0",
    ]
    dag_lines = "".join(f"    {each}{'' if each.startswith('max_active_runs') else ','}\n" for each in of_dag)
    task_lines = "".join(f"        {each},\n" for each in of_task)
    return (
        # Not on the first two lines, where "coding:" in a file's name would declare an encoding.
        "from tradewind import DAG, CronJobOperator\n"
        "from tradewind.schedules import crontab\n\n"
        f"# From line {job.line} of {repr(source)[1:-1]}.\n"
        f"# import-crontab: {' '.join(mark)} (keeps the job from being imported twice)\n"
        f"with DAG(\n{dag_lines}):\n"
        f"    CronJobOperator(\n{task_lines}    )\n"
    )


def _text(text: str) -> str:
    literal = repr(text)
    return literal if '"' in text else f'"{literal[1:-1]}"'


def _mapping(name: str, mapping: Mapping[str, str]) -> str:
    items = [f"{_text(key)}: {_text(value)}" for key, value in mapping.items()]
    if len(in_one_line := f"{name}={{{', '.join(items)}}}") < _LINE_WIDTH:
        return in_one_line
    return f"{name}={{\n" + "".join(f"            {each},\n" for each in items) + "        }"
