import re

from tools.list_names import HEADER, PAGE, table
from tradewind.authoring.base_operator import UNSUPPORTED_TASK_ARGUMENTS
from tradewind.authoring.dag import UNSUPPORTED_DAG_ARGUMENTS


def test_the_page_lists_exactly_the_names_that_are_served():
    assert HEADER + PAGE.read_text().partition(HEADER)[2] == table(), "run `python -m tools.list_names`"


def test_the_page_lists_exactly_the_arguments_that_are_refused():
    page = PAGE.with_name("compatibility.md").read_text()
    rows = dict(re.findall(r"^\| (DAG|Task) arguments \|(.*)", page, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", rows["DAG"])) == set(UNSUPPORTED_DAG_ARGUMENTS)
    assert set(re.findall(r"`(\w+)`", rows["Task"])) == set(UNSUPPORTED_TASK_ARGUMENTS)
