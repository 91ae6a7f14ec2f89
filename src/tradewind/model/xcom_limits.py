"""Which XComs can be stored. The limits are the same on every database, so that any can be copied to any other."""

from tradewind.model.runs import TaskKey

_MAX_BYTES = 64 << 20
# A task's XComs travel in one message, which the scheduler or web server must take even if quoting doubles them.
_MAX_BYTES_OF_TASK = 256 << 20
_MAX_XCOMS_OF_TASK = 100_000
_MAX_KEY_CHARACTERS = 512
# What an entry of a PostgreSQL index has room for, beside its header and a map index.
MAX_NAMES_BYTES = 2660


def fault_of_xcom(owner: TaskKey, key: str, json: str) -> str | None:
    if len(key) > _MAX_KEY_CHARACTERS or not key.isprintable():
        return f"An XCom's key is printable text of up to {_MAX_KEY_CHARACTERS} characters."
    if (size := len(f"{owner.dag_id}{owner.run_id}{owner.task_id}{key}".encode())) > MAX_NAMES_BYTES:
        return (
            f"An XCom's key and the ids of its DAG, run and task are {size:,} bytes of UTF-8 together, and the limit "
            f"is {MAX_NAMES_BYTES:,}. Use a shorter key."
        )
    if len(json) > _MAX_BYTES:
        return (
            f"The XCom {key!r} is {len(json) >> 20} MiB, and the limit is {_MAX_BYTES >> 20} MiB. "
            "Write the data to a file or a table, and pass its name."
        )
    return None


def fault_of_tasks_xcoms(key: str, count: int, total_bytes: int) -> str | None:
    """The figures are of all the task's XComs, with this one."""
    if count > _MAX_XCOMS_OF_TASK:
        return (
            f"With {key!r} this task has more than {_MAX_XCOMS_OF_TASK:,} XComs. Push them as one dict, or set "
            "multiple_outputs=False."
        )
    if total_bytes > _MAX_BYTES_OF_TASK:
        return (
            f"With {key!r} this task's XComs are {total_bytes >> 20} MiB, and the limit is "
            f"{_MAX_BYTES_OF_TASK >> 20} MiB. Write the data to a file or a table, and pass its name."
        )
    return None
