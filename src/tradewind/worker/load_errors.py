"""Why a DAG file did not load, told in the user's terms."""

import traceback

from tradewind.worker.ownership import is_users


class ImportTimeout(BaseException):
    """Not an Exception, so that a retry loop in the file does not swallow it."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"The file was still running after {seconds:g} s. Move slow work into a task, "
            "or raise [core] dagbag_import_timeout."
        )


def describe_failure(error: BaseException) -> str:
    """The traceback without Tradewind's frames and the import system's."""
    summary = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = summary
    while link:
        link.stack[:] = [frame for frame in link.stack if _is_worth_showing(frame.filename)]
        link = link.__cause__ or link.__context__
    text = "".join(summary.format()).rstrip()
    if isinstance(error, SystemExit):
        return f"{text}\nThe file exits while it is loaded. Put that under `if __name__ == '__main__':`."
    return text


def _is_worth_showing(filename: str) -> bool:
    return is_users(filename) or not (filename.startswith("<") or "/tradewind/" in filename)
