"""A warm parent's loop. A request is a socket for the child, and a JSON list of the libraries to hold first."""

import errno
import gc
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from functools import partial

import msgspec

from tradewind.config.settings import current_settings
from tradewind.worker import huge_pages
from tradewind.worker.messages import LENGTH_BYTES, Exited, Forked, as_line

# In all, less than a parse is given, so that the wait is not taken for a file that hangs.
_TRIES, _RETRY_SECONDS = 40, 0.5
_CANNOT_FORK = "Tasks are waiting for a process: {}. End some, or raise `ulimit -u` or the container's limits."
# Before the stand-in that masks a task's forks takes its place.
_fork = os.fork


def warm_up() -> bool:
    """Says whether children are forked. If not, each is a new interpreter, and warms itself up."""
    # macOS's system libraries are not safe to use in a fork.
    if sys.platform == "darwin" or current_settings().new_interpreter_per_task:
        return False
    from tradewind.worker import child, rehearsal

    child.warm_up()
    rehearsal.rehearse_in_full()
    huge_pages.collapse()
    return True


def serve(requests_descriptor: int, reports: int, *, forks: bool) -> None:
    if forks:
        from tradewind.worker import child, libraries
    requests = socket.socket(fileno=requests_descriptor)
    signals, signal_writer = os.pipe()
    os.set_blocking(signal_writer, False)
    signal.set_wakeup_fd(signal_writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    # A task may signal its parent. The exception could land in a hook of the next fork, and leave a lock held.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    own_descriptors = (requests.fileno(), reports, signals, signal_writer)
    for descriptor in own_descriptors:
        os.set_inheritable(descriptor, False)
    events = select.poll()
    events.register(requests, select.POLLIN)
    events.register(signals, select.POLLIN)
    while True:
        if signals in dict(events.poll()):
            os.read(signals, 4096)
            _report_exits(reports)
            continue
        header, descriptors, _, _ = socket.recv_fds(requests, LENGTH_BYTES, 1)
        if not descriptors:
            return
        modules = msgspec.json.decode(requests.recv(int.from_bytes(header), socket.MSG_WAITALL))
        if forks:
            # After each fork this process copies every page that it touches, so even an idle call is dear.
            if modules:
                libraries.hold(modules, current_settings())
            # A collection in the child would touch, and so copy, every page of ours.
            gc.freeze()
            if (pid := _patiently(_fork, reports)) == 0:
                signal.set_wakeup_fd(-1)
                # `requests` still has its number, but never closes it: the child does not return.
                for descriptor in own_descriptors:
                    os.close(descriptor)
                child.serve(descriptors[0])
        else:
            os.set_inheritable(descriptors[0], True)
            command = [sys.executable, "-P", "-m", "tradewind.worker.child", str(descriptors[0])]
            pid = _patiently(partial(os.posix_spawn, sys.executable, command, os.environ), reports)
        os.close(descriptors[0])
        os.write(reports, as_line(Forked(pid)))


def _patiently(start: Callable[[], int], reports: int) -> int:
    """One task can use up the processes or the memory that the next needs to start."""
    for number in range(_TRIES):
        try:
            return start()
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.ENOMEM):
                raise
            if not number:
                print(_CANNOT_FORK.format(error.strerror), file=sys.stderr, flush=True)
        # A child that has ended counts until it is reaped.
        _report_exits(reports)
        time.sleep(_RETRY_SECONDS)
    # The leader starts what was asked of us again, in a new parent.
    os._exit(1)


def _report_exits(reports: int) -> None:
    # Not contextlib.suppress, whose objects would be more pages to copy after each fork.
    try:
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            os.write(reports, as_line(Exited(reaped[0], os.waitstatus_to_exitcode(reaped[1]))))
    except ChildProcessError:
        return
