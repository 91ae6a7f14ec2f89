"""A worker's side of the socket to its leader, and the Runtime that users' code reaches through it."""

import contextlib
import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Protocol, cast

import msgspec
from msgspec import Struct

from tradewind.config.home import Home
from tradewind.model.calls import (
    AnswerT,
    AnyCall,
    Call,
    DeleteState,
    EndedTry,
    GetState,
    Landing,
    PullItem,
    PullXComs,
    PushLateXCom,
    PushXCom,
    SetState,
    XCom,
)
from tradewind.model.errors import TradewindError
from tradewind.model.runs import RETURN_VALUE_KEY
from tradewind.model.xcom_limits import fault_of_tasks_xcoms, fault_of_xcom
from tradewind.worker.identities import identity_of
from tradewind.worker.messages import Answer, Job, Question, TaskJob, XComsPushed, as_line

_RECONNECT_SECONDS = 0.1
_SILENCE_MILLISECONDS = 1000
_PIECE_BYTES = 1 << 16
# A task may have restored SIGPIPE, and must not die of a scheduler's restart.
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
job_decoder = msgspec.json.Decoder[Job](Job)
_answer_decoder = msgspec.json.Decoder(Answer)

log = logging.getLogger(__name__)


def socket_identity(address: str) -> tuple[int, int] | None:
    """Changes whenever the socket file is made anew, even if it gets the same inode."""
    try:
        status = os.stat(address)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


@cache
def leaders_address(home: Home) -> str:
    """Kept, since working it out would cost each task as much as executing a small file."""
    return str(home.socket_path())


class Link:
    def __init__(self, first: socket.socket, home: Home) -> None:
        self._home, self._address = home, leaders_address(home)
        self._socket: socket.socket | None = first
        self._identity = identity_of(first.fileno())
        # Which socket file was at the address when this connection came into use.
        self._listener: tuple[int, int] | None = None
        self._lock = threading.RLock()
        self._attempt_id: str | None = None
        # While this holds, a lost leader is waited for. By default it is not.
        self.is_worth_waiting: Callable[[], bool] = lambda: False
        # A fork of the task connects for itself, or the two would read each other's answers.
        os.register_at_fork(after_in_child=self._drop)

    def _drop(self) -> None:
        self._take_socket()
        self._lock = threading.RLock()

    def _take_socket(self) -> socket.socket | None:
        """None if the task has closed it, and then its number may be that of one of the task's own files."""
        connected, self._socket = self._socket, None
        if connected is not None and identity_of(connected.fileno()) != self._identity:
            connected.detach()
            return None
        return connected

    def serve_attempt(self, attempt_id: str, home: Home) -> None:
        """On a Celery worker, whose socket is its own and who has to know which attempt asks."""
        self._attempt_id, self._home, self._address = attempt_id, home, leaders_address(home)
        self._listener = socket_identity(self._address)

    def has_job_begun(self) -> bool:
        """The leader may send the first byte well ahead of the rest, so that no rehearsal starts."""
        assert self._socket is not None
        events = select.poll()
        events.register(self._socket, select.POLLIN)
        return bool(events.poll(0))

    def read_job(self) -> bytes | None:
        """None if the leader hangs up instead."""
        assert self._socket is not None
        line = bytearray()
        while not line.endswith(b"\n"):
            if not (piece := self._socket.recv(_PIECE_BYTES)):
                return None
            line += piece
        self._listener = socket_identity(self._address)
        return bytes(line)

    def detach(self) -> socket.socket:
        """Give up the present connection for another use. Later calls make a new one."""
        connected, self._socket = self._socket, None
        assert connected is not None
        return connected

    def tell(self, message: Struct) -> None:
        """Send if a leader is there. Whatever is told this way is saved in `attempts/` too."""
        with contextlib.suppress(OSError):
            self._exchange(as_line(message), awaits_answer=False)

    def ask(self, call: Call[AnswerT]) -> AnswerT:
        line, has_warned = as_line(Question(cast(AnyCall, call), self._attempt_id)), False
        while True:
            try:
                answer = _answer_decoder.decode(self._exchange(line, awaits_answer=True))
                break
            except OSError as error:
                if not self.is_worth_waiting():
                    raise TradewindError(f"The scheduler cannot be reached: {error}") from error
                if not has_warned:
                    log.warning("The scheduler cannot be reached. Waiting for one, to ask it %s.", type(call).__name__)
                    has_warned = True
                time.sleep(_RECONNECT_SECONDS)
        if answer.refusal:
            raise TradewindError(answer.refusal)
        return cast(AnswerT, msgspec.json.decode(answer.value, type=call.answer_type))

    def _exchange(self, line: bytes, *, awaits_answer: bool) -> bytes:
        with self._lock:
            was_connected = self._socket is not None
            try:
                return self._exchange_once(line, awaits_answer=awaits_answer)
            except OSError:
                if not was_connected:
                    raise
            # The leader that we knew is gone, and another may already be there.
            return self._exchange_once(line, awaits_answer=awaits_answer)

    def _exchange_once(self, line: bytes, *, awaits_answer: bool) -> bytes:
        # Taken out while in use: after a timeout halfway, the next call would read this call's answer.
        connected = self._take_socket()
        if connected is None:
            connected = socket.socket(socket.AF_UNIX)
            self._identity = identity_of(connected.fileno())
            # A default timeout that the task sets must not cut our calls short.
            connected.settimeout(None)
            self._listener = socket_identity(self._address)
            # Asked for anew, which checks that nobody else could be listening there.
            connected.connect(str(self._home.socket_path()))
        connected.setblocking(False)
        unsent, answer = memoryview(line), bytearray()
        while unsent:
            self._wait_for(connected, select.POLLOUT)
            unsent = unsent[connected.send(unsent, _NO_SIGPIPE) :]
        while awaits_answer and not answer.endswith(b"\n"):
            self._wait_for(connected, select.POLLIN)
            if not (piece := connected.recv(_PIECE_BYTES)):
                raise ConnectionResetError("it closed the connection")
            answer += piece
        self._socket = connected
        return bytes(answer)

    def _wait_for(self, connected: socket.socket, event: int) -> None:
        """A leader that is frozen never hangs up. It is left once another listens in its place."""
        events = select.poll()
        events.register(connected, event)
        while not events.poll(_SILENCE_MILLISECONDS):
            if self.is_worth_waiting() and socket_identity(self._address) != self._listener:
                raise ConnectionResetError("another has taken its place")


class Line(Protocol):
    """A task's way to its leader."""

    def ask(self, call: Call[AnswerT]) -> AnswerT: ...

    def tell(self, message: Struct) -> None: ...


class TaskRuntime:
    """Keeps the attempt's own XComs, so that a push needs no scheduler and is saved with the outcome."""

    def __init__(self, link: Line, job: TaskJob) -> None:
        self.pushed: dict[str, str] = {}
        self._pushed_bytes = 0
        self._link = link
        self._job = job
        # A trial is recorded nowhere, so its task state lasts only as long as it does.
        self._trial_state: dict[str, SetState] = {}
        self._ended: EndedTry | None = None

    def go_on_after(self, ended: EndedTry) -> None:
        """The outcome has been reported, so what callbacks push from now on has to be stored by itself."""
        self._ended, self.pushed = ended, dict(self.pushed)

    def ask(self, call: Call[AnswerT]) -> AnswerT:
        if isinstance(call, PushXCom):
            self._push(call)
            return cast(AnswerT, None)
        if isinstance(call, PullXComs):
            return cast(AnswerT, self._pull(call))
        if isinstance(call, PullItem) and call.is_for_index_of(self._job.instance) and call.task_id in self._job.items:
            return cast(AnswerT, self._job.items[call.task_id])
        if self._job.trial and isinstance(call, GetState | SetState | DeleteState) and not isinstance(call.owner, str):
            return cast(AnswerT, self._use_trial_state(call))
        return self._link.ask(call)

    def _use_trial_state(self, call: GetState | SetState | DeleteState) -> str | None:
        if isinstance(call, GetState):
            kept = self._trial_state.get(call.key)
            return kept.json if kept and not (kept.expires_at and kept.expires_at <= datetime.now(UTC)) else None
        if isinstance(call, SetState):
            self._trial_state[call.key] = call
        else:
            self._trial_state = {key: kept for key, kept in self._trial_state.items() if call.key not in (None, key)}
        return None

    def _push(self, call: PushXCom) -> None:
        if fault := fault_of_xcom(self._job.instance.key, call.key, call.json):
            raise TradewindError(fault)
        total_bytes = self._pushed_bytes + len(call.json) - len(self.pushed.get(call.key, ""))
        if fault := fault_of_tasks_xcoms(call.key, len(self.pushed) + (call.key not in self.pushed), total_bytes):
            raise TradewindError(fault)
        if self._ended and not self._job.trial:
            self._push_late(PushLateXCom(self._ended, call.key, call.json, replaces=call.key in self.pushed))
        self.pushed[call.key], self._pushed_bytes = call.json, total_bytes
        # Other tasks may read a pushed value while this one runs. The return value comes with the outcome.
        if call.key != RETURN_VALUE_KEY and not (self._job.trial or self._ended):
            self._link.tell(XComsPushed(self._job.attempt_id, {call.key: call.json}))

    def _push_late(self, call: PushLateXCom) -> None:
        while (landing := self._link.ask(call)) is Landing.TOO_EARLY:
            time.sleep(_RECONNECT_SECONDS)
        if landing is Landing.OUTDATED:
            log.warning("The XCom %r is not stored, as its task has since been cleared, marked or retried.", call.key)

    def _pull(self, call: PullXComs) -> list[XCom]:
        me = self._job.instance
        stored = self._link.ask(call)
        asks_for_mine = (
            (call.dag_id, call.run_id) == (me.dag_id, me.run_id)
            and (call.task_ids is None or me.task_id in call.task_ids)
            and (call.map_indexes is None or me.map_index in call.map_indexes)
        )
        if not asks_for_mine:
            return stored
        mine = {key: json for key, json in reversed(self.pushed.items()) if call.key in (None, key)}
        others = [each for each in stored if (each.task_id, each.map_index) != me.key[2:] or each.key not in mine]
        return [XCom(me.run_id, me.task_id, me.map_index, key, json) for key, json in mine.items()] + others
