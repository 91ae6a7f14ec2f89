"""A task that runs a command as cron would. `tradewind import-crontab` writes DAGs with it."""

from __future__ import annotations

import codecs
import os
import pwd
import re
import signal
import socket
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TYPE_CHECKING, Any, Unpack

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import AirflowException
from tradewind.authoring.masking import mask_secret, redact_line, redact_text
from tradewind.authoring.variables import Variable

if TYPE_CHECKING:
    from tradewind.authoring.options import OperatorOptions

# By this variable the worker finds an attempt's processes, even those that have left its group.
_ATTEMPT_VARIABLE = "TRADEWIND_ATTEMPT_ID"
# Debian's cron gives its jobs these through PAM.
MACHINE_ENVIRONMENT_FILES = (Path("/etc/environment"), Path("/etc/default/locale"))
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export )?(\w+)=(["']?)(.*?)\2[ \t]*$""", re.MULTILINE)
_PIECE_BYTES = 64 << 10
_MOST_MAILED_CHARACTERS = 1 << 20


class CronJobOperator(BaseOperator):
    """Runs `command` with `$SHELL -c` in `$HOME`, in cron's bare environment plus `env`. Nothing is a template.

    `secret_env` maps names in the environment to the keys of the variables that hold their values. Any exit code but 0
    fails the task. Output is logged, and mailed to the addresses in `env["MAILTO"]`.
    """

    ui_color = "#f0ede4"

    def __init__(
        self,
        *,
        command: str,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        secret_env: Mapping[str, str] | None = None,
        user: str | None = None,
        **kwargs: Unpack[OperatorOptions],
    ) -> None:
        super().__init__(**kwargs)
        self.command = command
        self.stdin = stdin
        self.env = env or {}
        self.secret_env = secret_env or {}
        self.user = user
        self._process: subprocess.Popen[bytes] | None = None

    def execute(self, context: Context) -> None:
        account = self._account()
        env = self._environment(account)
        self.log.info("Running as %s: %s", account.pw_name, self.command)
        exit_code, output = self._run(account, env)
        if output:
            self._mail(output, env)
        if exit_code < 0:
            raise AirflowException(f"The command was ended by signal {-exit_code} ({signal.strsignal(-exit_code)}).")
        if exit_code:
            raise AirflowException(f"The command failed with exit code {exit_code}.")

    def _account(self) -> pwd.struct_passwd:
        try:
            account = pwd.getpwnam(self.user) if self.user else pwd.getpwuid(os.geteuid())
        except KeyError:
            raise AirflowException(
                f"This machine has no user {self.user or os.geteuid()!r}. Add it, or change `user` in the DAG file."
            ) from None
        if os.geteuid() not in (0, account.pw_uid):
            raise AirflowException(
                f"The job is to run as {self.user}, and only root can become another user. To run it as the user who "
                "runs Tradewind, remove `user` from the DAG file."
            )
        return account

    def _environment(self, account: pwd.struct_passwd) -> dict[str, str]:
        env: dict[str, str] = {}
        for path in MACHINE_ENVIRONMENT_FILES:
            with suppress(OSError):
                env |= {name: value for name, _, value in _ASSIGNMENT.findall(os.fsdecode(path.read_bytes()))}
        env |= {"SHELL": "/bin/sh", "HOME": account.pw_dir, "PATH": "/usr/bin:/bin", **self.env}
        for name, key in self.secret_env.items():
            env[name] = Variable.get(key)
            mask_secret(env[name])
        if _ATTEMPT_VARIABLE in os.environ:
            env[_ATTEMPT_VARIABLE] = os.environ[_ATTEMPT_VARIABLE]
        return env | {"LOGNAME": account.pw_name}

    def _run(self, account: pwd.struct_passwd, env: Mapping[str, str]) -> tuple[int, str]:
        """Also gives the start of its output."""
        identity: dict[str, Any] = {}
        if account.pw_uid != os.geteuid():
            groups = os.getgrouplist(account.pw_name, account.pw_gid)
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}
        with ExitStack() as stack:
            folder = env["HOME"]
            if not os.path.isdir(folder):
                # Many system accounts have none, and cron runs their jobs even so.
                self.log.warning("There is no folder %s, so the command starts in an empty one.", folder)
                folder = stack.enter_context(TemporaryDirectory(prefix="tradewind", ignore_cleanup_errors=True))
            stdin = stack.enter_context(TemporaryFile())
            stdin.write(os.fsencode(self.stdin))
            stdin.seek(0)
            process = self._process = subprocess.Popen(
                [env["SHELL"], "-c", self.command],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=env,
                umask=0o022,
                process_group=0,
                **identity,
            )
            pipe = process.stdout
            assert pipe is not None
            output = ""
            # The pipe is left open on a timeout: its loss would kill the command before it could act on SIGTERM.
            for line in codecs.iterdecode(iter(lambda: pipe.readline(_PIECE_BYTES), b""), "utf-8", "backslashreplace"):
                self.log.info("%s", line.rstrip("\n"))
                output += line if len(output) <= _MOST_MAILED_CHARACTERS else ""
            pipe.close()
            return process.wait(), output

    def _mail(self, output: str, env: Mapping[str, str]) -> None:
        """As in cron, mail that cannot be sent is no failure of the job."""
        if not (addresses := [each for each in re.split(r"[,\s]+", env.get("MAILTO", "")) if "@" in each]):
            return
        import html

        from tradewind.authoring.email import send_email

        is_cut = len(output) > _MOST_MAILED_CHARACTERS
        text = redact_line(f"{output[:_MOST_MAILED_CHARACTERS]}...") if is_cut else redact_text(output)
        subject = f"Cron <{env['LOGNAME']}@{socket.gethostname()}> {' '.join(redact_text(self.command).split())}"
        try:
            send_email(addresses, subject, f"<pre>{html.escape(text)}</pre>", from_email=env.get("MAILFROM"))
        except Exception as error:
            self.log.warning("The output could not be mailed to %s: %s", ", ".join(addresses), error)

    def on_kill(self) -> None:
        # Once it has been waited for, its id may belong to another process.
        if self._process is not None and self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM)
