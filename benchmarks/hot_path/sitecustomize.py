"""With this folder on PYTHONPATH, each fork of a warm parent notes what it ran in a file in $HOT_PATH_NOTES."""

import os
import signal
import sys

called = {}


def note_call(frame, *_):
    called[frame.f_code] = frame.f_globals.get("__name__")


def names_in(value):
    if isinstance(value, tuple | frozenset):
        return [name for each in sorted(value, key=repr) for name in names_in(each)]
    return [value] if isinstance(value, str) and value.isascii() and value.isidentifier() else []


def save_and_exit(status, exit_at_once=os._exit):
    sys.settrace(None)
    entries = []
    for code, module in called.items():
        if not code.co_filename.startswith(os.environ["TRADEWIND_HOME"]) and module != __name__:
            arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            entries += [f"{module}:{code.co_qualname}", *names_in((code.co_names, code.co_consts, arguments))]
    with open(os.path.join(os.environ["HOT_PATH_NOTES"], str(os.getpid())), "w") as file:
        file.write("\n".join(dict.fromkeys(entries)))
    exit_at_once(status)


if "tradewind.worker.parent" in sys.orig_argv:
    os._exit = save_and_exit
    # Before the fork, so that what the parent does for each child is noted too.
    os.register_at_fork(before=lambda: sys.settrace(note_call))
else:
    # The leader would kill a process that has parsed a file before it has saved its notes.
    os.killpg = lambda group, number, kill=os.killpg: None if number == signal.SIGKILL else kill(group, number)
