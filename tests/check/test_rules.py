"""In dags/, each line that must have a finding says `expect: RULE`. No other line may have one."""

import re
from pathlib import Path

import pytest

from tests.support.home import Home

DAGS = Path(__file__).with_name("dags")
FILES = sorted(path for path in DAGS.rglob("*.*") if path.suffix != ".pyc")


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("rules") / "home").rows("check", DAGS, exits=1)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_findings_are_on_the_marked_lines_and_no_others(findings, path):
    lines = enumerate(path.read_text().splitlines(), 1)
    expected = [(number, rule) for number, line in lines for rule in re.findall(r"expect: ([\w-]+)", line)]
    assert [(each["line"], each["rule"]) for each in findings if each["file"] == str(path)] == expected


@pytest.mark.parametrize(
    ("dag_id", "words"),
    [
        ("seoul", "a day early in every run"),
        ("evening", "a day late in every run"),
        ("utc_0", "February, April, June, September, November"),
        ("utc_1", "`0 0 15,L * *`"),
        ("berlin_0", "2090-03-26: 02:30 does not exist in Europe/Berlin, so that run is at 03:30"),
        ("monday", "A run is due on Thu"),
        ("waiting", "execution_delta=timedelta(hours=1, minutes=30)"),
        ("waiting", "at times there is none"),
        ("restock", "Did you mean 'shelves.count'?"),
        (None, "No module named 'a_library_that_is_missing'"),
    ],
)
def test_a_finding_says_what_will_happen_and_the_fix(findings, dag_id, words):
    assert any(words in each["message"] + each["fix"] for each in findings if each["dag_id"] == dag_id)
