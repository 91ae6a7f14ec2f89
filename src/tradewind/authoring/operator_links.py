"""Works out an operator's links when a try ends, so that a page can show them without running users' code."""

import logging
from typing import Any

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.masking import redact_text
from tradewind.authoring.signatures import parameters_of
from tradewind.authoring.task_instance import TaskInstance
from tradewind.authoring.tracebacks import one_line

# The XCom that holds each link's address, by the link's name.
LINKS_KEY = "_links"

log = logging.getLogger("airflow.task")


def store_links(task: BaseOperator, ti: TaskInstance) -> None:
    """A link that fails is logged, and changes nothing of the try's result."""
    addresses = {}
    try:
        for link in task.operator_extra_links:
            # Ours lead to this installation's own pages.
            if not type(link).__module__.startswith("tradewind.") and (address := _address_of(link, task, ti)):
                addresses[str(link.name)] = redact_text(address)
        if addresses:
            ti.xcom_push(LINKS_KEY, addresses)
    except Exception as error:
        log.warning("The task's links could not be stored. %s", one_line(error))


def _address_of(link: Any, task: BaseOperator, ti: TaskInstance) -> str:
    try:
        # Before Airflow 2.3 it was given the date.
        by_key = "ti_key" in parameters_of(link.get_link).by_keyword
        return str((link.get_link(task, ti_key=ti.key) if by_key else link.get_link(task, ti.logical_date)) or "")
    except Exception as error:
        log.warning("The link %r is left out. %s", link.name, one_line(error))
        return ""
