"""The login, the Installation pages and the API's docs, with markup wherever a user's text goes."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button, link, serious_findings
from tests.support.web import PASSWORD

MARKUP = "<img src=x onerror=alert(1)>"
SOURCE = f"""
    from datetime import datetime
    from airflow import DAG
    from airflow.datasets import Dataset
    from airflow.operators.bash import BashOperator

    with DAG("load", schedule_interval="@daily", start_date=datetime(2024, 1, 1), catchup=False):
        BashOperator(task_id="copy", bash_command="true", outlets=[Dataset("{MARKUP}")])
"""
WITH_MARKUP = ["/", "/assets", "/assets/graph", "/pools", "/variables", "/connections", "/dags/broken/why"]
OTHERS = ["/backfills", "/users", "/users/roles", "/audit", "/playground", "/api/v2/docs"]
FORMS = ["/account", *(f"/{kind}/new" for kind in ("pools", "variables", "connections", "users", "users/roles"))]
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def site(shared_web):
    home, admin = shared_web.home, shared_web.client()
    home.write("load.py", SOURCE)
    home.write("broken.py", 'from airflow import DAG\ndag = DAG("broken", schedule_interval=None)')
    home.run("dags", "reserialize")
    home.write("broken.py", f"from airflow import DAG\nraise ValueError({MARKUP!r})")
    home.run("dags", "backfill", "load", "--days", "2024-01-01")
    home.run("dags", "reserialize")
    admin.post("/pools/new", data={"name": "gpu", "slots": 2, "description": MARKUP})
    admin.post("/variables/new", data={"key": "greeting", "value": MARKUP})
    admin.post("/connections/new", data={"conn_id": "shop", "conn_type": "http", "description": MARKUP})
    shared_web.serve()
    return shared_web


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", PHONE["width"])])
def test_every_page_passes_axe_fits_its_window_and_shows_markup_as_text(site, visit, scheme, width):
    page = visit("/login", color_scheme=scheme, viewport={"width": width, "height": 800})
    findings = serious_findings(page)
    for path in WITH_MARKUP + OTHERS + FORMS:
        assert page.goto(site.url + path).status == 200, path
        findings += serious_findings(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.locator("main img").count() == 0, path
        assert path not in WITH_MARKUP or MARKUP in page.locator("main").text_content(), path
    assert not findings, "\n".join(map(str, findings))


def test_logging_in_reaching_ones_account_and_logging_out_on_a_phone(site, visit):
    page = visit("/pools", None, viewport=PHONE)
    page.get_by_label("User name").fill("viewer")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}/pools")
    expect(link(page, "viewer")).to_be_in_viewport()
    link(page, "viewer").click()
    expect(page.get_by_label("Current password")).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Log out").click()
    expect(page).to_have_url(f"{site.url}/login")
