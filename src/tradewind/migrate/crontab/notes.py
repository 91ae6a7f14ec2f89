"""What the owner of a job should know before it is unpaused."""

import os
import pwd
import re
from collections.abc import Iterator

from tradewind.migrate.crontab.reading import Job, begins_with_a_user, is_user
from tradewind.schedules.crontab_syntax import crontab_times

# A webhook's address, or one with a long token in its path: whoever has it can use it.
URL_THAT_GRANTS_ACCESS = re.compile(
    r"https?://[^\s$]*?(hooks?[./][^\s$]*/[\w-]+($|[\s'\"])|[/:](?=[\w-]{0,99}\d)[\w-]{24})"
)
_SECRET_IN_COMMAND = re.compile(
    r"://[^/\s:]+:[^/\s$]+@|(pass(word|wd)?|pwd|secret|token|api[_-]?key)([= ]|['\"]?: ?)['\"]?[^\s$'\"/]|"
    rf"(Bearer|Authorization: Basic) [^$]|{URL_THAT_GRANTS_ACCESS.pattern}|"
    r"\bmysql\w* .* -p[^\s$]|\bcurl .*(-u|--user) ['\"]?\w+:[^$]",
    re.IGNORECASE,
)
_RULES_OF_OTHER_CRONS = ("RANDOM_DELAY", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")


def notes_on(job: Job, zone: str) -> Iterator[str]:
    yield from _about_times(job, zone)
    yield from _about_user(job)
    if job.stdin and (job.command.endswith("+") or job.command.count('"') % 2 or job.command.count("'") % 2):
        yield r"As in cron, the command ends at its first %, and the rest is its input. A percent sign is \%."
    if _SECRET_IN_COMMAND.search(f"{job.command} {job.stdin}"):
        yield "The command seems to hold a secret, which the DAG's code and logs will show. Move it to `secret_env`."
    recipients = re.split(r"[,\s]+", job.env.get("MAILTO", ""))
    if local := [each for each in recipients if each and "@" not in each]:
        yield f"MAILTO names the local mailbox {', '.join(local)}, which gets no mail. Write a whole address."
    if any("@" in each for each in recipients):
        yield "Output is mailed to MAILTO through Tradewind's [smtp] settings, not the machine's sendmail."
    for name in filter(job.env.get, _RULES_OF_OTHER_CRONS):
        yield f"{name} is passed to the command, and has no other effect."


def _about_times(job: Job, zone: str) -> Iterator[str]:
    times = crontab_times(job.times)
    if "TZ" in job.env and "CRON_TZ" not in job.env and job.env["TZ"] != zone:
        yield f"As in cron, TZ is only for the command. The times are in {zone}."
    if job.env.get("CRON_TZ"):
        yield "The times are in the zone of CRON_TZ. Debian's and Ubuntu's cron ignore that, and use the machine's."
    if len(times.days) < 31 and len(times.weekdays) < 7:
        yield (
            "As in cron, both day fields must match, since one begins with a star."
            if times.needs_both_days
            else "As in cron, it runs when either day field matches."
        )
    if step := re.search(r"(?:^|[ ,])(\w+/\d+)", job.times):
        yield f"{step[1]} is read as a step from that value on. Some crons take the value alone, or refuse it."


def _about_user(job: Job) -> Iterator[str]:
    if job.user is None:
        if begins_with_a_user(job.command):
            yield "The command begins with a user's name. For a system crontab, give --system."
    elif not is_user(job.user):
        yield f"This machine has no user {job.user}. The job will fail wherever that is so."
    elif pwd.getpwnam(job.user).pw_uid != os.geteuid():
        yield f"It runs as {job.user}, so it fails unless Tradewind runs as that user or as root."
