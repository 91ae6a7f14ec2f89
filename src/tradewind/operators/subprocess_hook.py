"""Runs a command, copying its output to the task's log."""

import codecs
import io
import os
import select
import signal
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from tradewind.authoring.logging_mixin import LoggingMixin

# By this variable the worker finds an attempt's processes, even those that have left its group.
_ATTEMPT_VARIABLE = "TRADEWIND_ATTEMPT_ID"
_PIECE_BYTES = 64 * 1024
_MOST_PIECES_KEPT = 256
_SIGNAL_CHECK_MILLISECONDS = 500


class SubprocessResult(NamedTuple):
    exit_code: int
    # The last line that it wrote to stdout or stderr.
    output: str


class _InterruptiblePipe(io.RawIOBase):
    """A buffered read does not heed a signal that comes between its system calls, such as a timeout's."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._events = descriptor, select.poll()
        self._events.register(descriptor, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._events.poll(_SIGNAL_CHECK_MILLISECONDS):
            pass
        return os.readv(self._descriptor, [buffer])


class SubprocessHook(LoggingMixin):
    _log_config_logger_name = "airflow.task.hooks"

    def __init__(self) -> None:
        self.sub_process: subprocess.Popen[bytes] | None = None
        # The last line of the last command was too long, so only its end was kept.
        self.output_is_cut = False

    def run_command(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output_encoding: str = "utf-8",
        cwd: str | None = None,
    ) -> SubprocessResult:
        """`env` replaces the environment. With no `cwd` the command starts in an empty folder, removed afterwards."""
        decoder = codecs.getincrementaldecoder(output_encoding)("backslashreplace")
        if env is not None and _ATTEMPT_VARIABLE in os.environ:
            env = {**env, _ATTEMPT_VARIABLE: os.environ[_ATTEMPT_VARIABLE]}
        self.log.info("Running command: %s", command)
        scratch = TemporaryDirectory(prefix="tradewind", ignore_cleanup_errors=True) if cwd is None else None
        with scratch or nullcontext(cwd) as folder:
            # A group of its own lets `send_sigterm` reach all it starts. It stays in the attempt's session.
            self.sub_process = process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=folder, env=env, process_group=0
            )
            assert process.stdout is not None
            # Left open on a timeout: a broken pipe would kill the command before it could act on SIGTERM.
            last_line = self._log_output(io.BufferedReader(_InterruptiblePipe(process.stdout.fileno())), decoder)
            process.stdout.close()
            exit_code = process.wait()
        self.log.info("Command exited with return code %s", exit_code)
        return SubprocessResult(exit_code, last_line)

    def _log_output(self, output: IO[bytes], decoder: codecs.IncrementalDecoder) -> str:
        """Returns the last line. Lines are read in pieces, so that one that never ends cannot fill the memory."""
        line: deque[str] = deque(maxlen=_MOST_PIECES_KEPT)
        pieces_in_line, line_is_over = 0, True
        while piece := output.readline(_PIECE_BYTES):
            if line_is_over:
                line.clear()
                pieces_in_line = 0
            line_is_over = piece.endswith(b"\n")
            line.append(decoder.decode(piece, final=not line_is_over and len(piece) < _PIECE_BYTES))
            pieces_in_line += 1
            self.log.info("%s", line[-1].rstrip())
        self.output_is_cut = pieces_in_line > len(line)
        if self.output_is_cut:
            self.log.warning("The last line is too long to be the result. Only its last 16 MiB are kept.")
        return "".join(line).rstrip()

    def send_sigterm(self) -> None:
        process = self.sub_process
        # Once it has been waited for, its id may belong to another process.
        if process is not None and process.returncode is None:
            self.log.info("Sending SIGTERM to the command's process group.")
            # macOS refuses a group in which only zombies are left.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)
