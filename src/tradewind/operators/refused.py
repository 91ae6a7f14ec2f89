"""Operators that Tradewind does not have. A file may import one, and is told why when it makes a task of it."""

from typing import Any, NoReturn

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.exceptions import InvalidArgument


class HITLOperator(BaseOperator):
    def __init__(self, **kwargs: Any) -> None:
        raise InvalidArgument(
            f"{type(self).__name__} asks a person for an answer, and Tradewind does not support human-in-the-loop "
            "operators. Use a sensor that waits for a variable or a file instead."
        )


class ApprovalOperator(HITLOperator):
    pass


class HITLBranchOperator(HITLOperator):
    pass


class HITLEntryOperator(HITLOperator):
    pass


def stub(*args: Any, **kwargs: Any) -> NoReturn:
    raise InvalidArgument(
        "@task.stub hands a task to a worker written in another language, which Tradewind does not support. "
        "Start the program with @task.bash."
    )
