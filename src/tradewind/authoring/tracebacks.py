"""Failures as the user should see them: their own frames, and not ours."""

from traceback import StackSummary, TracebackException

from tradewind.authoring.origins import is_ours

_LONGEST_LINE = 500


def users_traceback(error: BaseException) -> str:
    report = TracebackException.from_exception(error)
    pending = [report]
    for each in pending:
        frames = [frame for frame in each.stack if not is_ours(frame.filename)]
        each.stack = StackSummary.from_list(frames)
        pending.extend(filter(None, (each.__cause__, each.__context__, *(each.exceptions or ()))))
    return "".join(report.format()).rstrip()


def message_line(error: BaseException) -> str:
    """The error's message as one line of bounded length that can be stored as UTF-8; empty if it has none."""
    try:
        text = str(error)
    except Exception:
        return ""
    line = " ".join(text[: 4 * _LONGEST_LINE].replace("\0", " ").split()).encode(errors="backslashreplace").decode()
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..."


def one_line(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, message_line(error))))
