"""For tests that drive the pages in a browser."""

from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

from tests.support.home import wait_until

STORIES = Path(__file__).parents[1] / "stories/dags"
SHOWCASE = Path(__file__).parents[1] / "web/dags/showcase.py"


def serious_findings(page):
    violations = Axe().run(page).response["violations"]
    return [
        (page.url, each["id"], node["html"][:200], node["failureSummary"])
        for each in violations
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"][:3]
    ]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def state_shown(page):
    """Of the run or task that the page is about."""
    return page.locator("#heading .badge")


def forgive(page, status):
    """Chromium logs every answer that is not a success, also a refusal that the test asked for."""

    def logged():
        page.evaluate("0")
        return [error for error in page.errors if f"status of {status}" in error]

    page.errors.remove(wait_until(logged, f"the answer {status}")[0])
