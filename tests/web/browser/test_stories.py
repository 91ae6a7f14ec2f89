"""The stories, from an empty home on. `webserver` runs throughout, and the scheduler comes and goes."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.home import wait_until
from tests.support.pages import STORIES, button, forgive, link, serious_findings, state_shown
from tests.support.web import PASSWORD

MENDABLE = """
    from datetime import datetime
    from airflow import DAG
    from airflow.operators.bash import BashOperator

    with DAG("mendable", schedule_interval=None, start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
        BashOperator(task_id="load", bash_command="{}") >> BashOperator(task_id="report", bash_command="true")
"""


@pytest.fixture(scope="module")
def site(shared_web):
    shared_web.serve()
    return shared_web


@pytest.fixture
def scheduler(site):
    process = site.home.start_scheduler()
    yield process
    process.terminate()
    process.wait()


def test_an_empty_installation_says_what_to_do_and_notices_when_it_is_done(site, visit):
    page = visit("/")
    expect(page.locator(".empty")).to_contain_text(f"Save a DAG file in {site.home.dags}")
    example = page.locator(".empty pre").inner_text()
    expect(page.get_by_text("No scheduler is running.")).to_be_visible()
    assert serious_findings(page) == []

    process = site.home.start_scheduler()
    paths = [site.home.write("hello.py", example), site.home.write("broken.py", "import airflow.models  # DAG\n1 / 0")]
    expect(link(page, "hello")).to_be_visible()
    expect(page.get_by_text("No scheduler is running.")).to_be_hidden()
    expect(page.locator("#import-errors summary")).to_have_text("broken.py ZeroDivisionError: division by zero")
    for path in paths:
        path.unlink()
    expect(page.locator("#import-errors")).to_be_hidden()
    expect(link(page, "hello")).to_be_hidden()
    process.kill()
    expect(page.get_by_text("No scheduler is running.")).to_be_visible()


def test_the_four_backfilled_days_and_their_logs_are_on_the_dags_page(site, visit):
    site.home.copy(STORIES / "daily_greeting.py")
    site.home.run("dags", "backfill", "--start-date", "2024-10-02", "--end-date", "2024-10-05", "daily_greeting")
    page = visit("/", username=None)
    page.get_by_label("User name").fill("viewer")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    link(page, "daily_greeting").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    expect(page.get_by_role("switch")).to_be_disabled()
    expect(page.locator("#runs .mark")).to_have_count(4)
    for day in range(2, 6):
        expect(link(page, f"Backfill run of 2024-10-0{day} 00:00 UTC: success")).to_be_visible()
        link(page, f"announce, 2024-10-0{day} 00:00 UTC: success").click()
        expect(page.locator(".crumbs")).to_contain_text(f"backfill__2024-10-0{day}T00:00:00+00:00")
        expect(page.locator(".log pre")).to_contain_text("good morning")
        page.go_back()


def test_the_pause_switch_runs_the_last_whole_minute_and_not_the_years_before(site, scheduler, visit):
    site.home.copy(STORIES / "minute_pulse.py")
    page = visit("/admin/")
    row, switch = page.locator("#dag-minute_pulse"), page.get_by_role("switch", name="minute_pulse")
    expect(row).to_contain_text("Every minute")
    switch.click()
    expect(page.get_by_role("dialog")).to_contain_text("1 run will start now.")
    assert serious_findings(page) == []
    button(page, "Unpause").click()
    expect(switch).to_be_checked()
    expect(switch).to_be_focused()
    expect(row.locator(".mark[data-state=success]").first).to_be_visible()
    page.keyboard.press("Space")
    expect(switch).not_to_be_checked()
    first = site.home.runs("minute_pulse")[0]
    assert timedelta(minutes=1) <= first.queued_at - first.logical_date < timedelta(minutes=2)


def test_a_finance_user_sees_and_triggers_the_month_close_and_nothing_else(site, visit):
    site.home.copy(STORIES / "seoul_month_close.py", STORIES / "daily_greeting.py")
    site.home.run("dags", "reserialize")
    page = visit("/", "finance-bi")
    expect(page.locator(".dag-row th a")).to_have_text(["seoul_month_close"])
    expect(link(page, "All 1")).to_be_visible()
    assert "acceptance" not in page.content()
    link(page, "Trigger seoul_month_close").click()
    button(page, "Trigger").click()
    expect(state_shown(page)).to_have_text("queued")
    expect(page.locator("#why")).to_contain_text("paused")
    expect(page.locator(".facts")).to_contain_text("KST")
    assert [run.run_type for run in site.home.runs("seoul_month_close")] == ["manual"]
    assert page.goto(f"{site.url}/dags/daily_greeting").status == 403
    forgive(page, 403)


def test_failure_log_fix_clear_success(site, scheduler, visit):
    site.home.write("mendable.py", MENDABLE.format("echo no such table; exit 3"))
    page = visit("/")
    link(page, "Trigger mendable").click()
    button(page, "Trigger").click()
    expect(state_shown(page)).to_have_text("failed")
    expect(page.locator("#task-report")).to_contain_text("upstream failed")
    page.locator("#task-load").get_by_role("link").click()
    expect(page.locator(".log pre")).to_contain_text("no such table")
    expect(page.locator("#why")).to_contain_text("tradewind tasks clear mendable")
    assert serious_findings(page) == []

    site.home.write("mendable.py", MENDABLE.format("echo loaded 7 rows"))
    page.evaluate("window.isSamePage = true")
    link(page, "Clear").click()
    expect(page.get_by_role("dialog").locator("tbody th")).to_have_text(["load", "report"])
    assert serious_findings(page) == []
    button(page, "Clear").click()
    expect(page.locator("#toast")).to_have_text("Cleared 2 task instances.")
    expect(state_shown(page)).to_have_text("success")
    expect(page.locator(".log pre")).to_contain_text("loaded 7 rows")
    assert page.evaluate("window.isSamePage")
    link(page, "Try 1 failed").click()
    expect(page.locator(".log pre")).to_contain_text("no such table")
    link(page, "Attempts").click()
    expect(page.locator("#view tbody .badge")).to_have_text(["success", "failed"])
    wait_until(lambda: site.home.runs("mendable")[0].state == "success", "the run to succeed")


def test_unpausing_asks_which_airflow_where_nothing_tells(site, visit):
    for path in site.home.dags.glob("*.py"):
        path.unlink()
    source = "from datetime import datetime\nfrom airflow import DAG\n"
    site.home.write("vague.py", source + 'dag = DAG("vague", schedule="@yearly", start_date=datetime(2020, 1, 1))')
    site.home.run("dags", "reserialize")
    page = visit("/dags/vague")
    page.get_by_role("switch").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("The next run starts 2021-01-01 00:00 UTC and is dated 2020-01-01 00:00 UTC.")
    dialog.get_by_label("Airflow 2").check()
    expect(dialog.locator("#forecast h2")).to_have_text(re.compile(r"\d+ runs will start now"))
    dialog.get_by_label("Airflow 3").check()
    expect(dialog.locator("#forecast h2")).to_have_text("1 run will start now.")
    assert serious_findings(page) == []
    button(page, "Unpause").click()
    expect(page.get_by_role("switch")).to_be_checked()
    expect(page.locator(".facts")).to_contain_text("Airflow 3")
    assert "airflow_version = 3" in (site.home.root / "tradewind.cfg").read_text()
