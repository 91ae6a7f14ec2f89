"""The pages of `standalone`, served under a path prefix."""

import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.home import wait_until
from tests.support.pages import SHOWCASE, button, forgive, link, serious_findings, state_shown

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
# 09:00 in Tokyo.
RUN_ID = "backfill__2024-10-02T00:00:00+00:00"
RUN = f"/dags/sales/runs/{quote(RUN_ID)}"
PAGES = [
    "/",
    *(f"/dags/sales{view}" for view in ("", "/graph", "/gantt", "/durations", "/source", "/docs", "/why")),
    "/dags/sales/calendar?month=2024-10",
    "/dags/sales/backfill?first=2024-10-01&last=2024-10-03",
    "/dags/with_params/trigger",
    RUN,
    f"{RUN}/tasks/region.a",
    *(f"{RUN}/tasks/region.a?map_index=1&tab={tab}" for tab in ("log", "attempts", "xcoms")),
    f"{RUN}/mark?state=failed&task_id=publish",
]


@pytest.fixture(scope="module")
def site(shared_web):
    home = shared_web.home
    home.set(webserver__base_url="/behind/proxy")
    home.copy(SHOWCASE)
    home.run("dags", "backfill", "sales", "--days", "2024-10-02")
    assert shared_web.serve("standalone").endswith("/behind/proxy")
    return shared_web


def trigger(visit, dag_id):
    page = visit(f"/dags/{dag_id}/trigger")
    button(page, "Trigger").click()
    page.wait_for_url("**/runs/*")
    return page


def day(page, number):
    return page.locator(f"[data-day='2024-10-{number:02}']")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_page_passes_axe_fits_its_window_and_keeps_to_the_prefix(site, visit, scheme, width):
    page = visit("/", color_scheme=scheme, viewport={"width": width, "height": 800})
    findings = []
    for path in PAGES:
        assert page.goto(site.url + path).status == 200, path
        findings += serious_findings(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        addresses = re.findall(r' (?:href|src|action|data-live|data-url|data-backfill)="(/[^"]*)', page.content())
        assert [each for each in addresses if not each.startswith("/behind/proxy/")] == [], path
    assert not findings, "\n".join(map(str, findings))


def test_changes_show_without_costing_focus_scroll_or_typing(site, visit):
    task = trigger(visit, "gated")
    link(task, "after").click()
    expect(task.locator("#why")).to_contain_text("hold")
    link(task, "hold").click()
    expect(task.locator(".log pre")).to_contain_text("waiting at gate one")
    task.get_by_role("searchbox").press_sequentially("half a wo")
    task.evaluate("document.querySelector('[name=search]').setSelectionRange(2, 4)")
    grid = visit("/dags/gated", viewport={"width": 1000, "height": 300})
    cell = grid.locator("#task-hold .mark")
    expect(cell).to_have_attribute("data-state", "running")
    grid.locator("#runs .mark").focus()
    grid.keyboard.press("ArrowDown")
    scrolled = grid.evaluate("scrollY")
    assert scrolled > 0
    listing = visit("/")
    link(listing, "Trigger with_params").click()
    listing.get_by_label("How many").fill("42")

    (site.home.out / "one").touch()
    expect(task.locator(".log pre")).to_contain_text("waiting at gate two")
    expect(state_shown(task)).to_have_text("running")
    (site.home.out / "two").touch()
    expect(state_shown(task)).to_have_text("success")
    typing = task.evaluate("(({value, selectionStart}) => [value, selectionStart])(document.activeElement)")
    assert typing == ["half a wo", 2]
    assert task.locator(".log pre").inner_text().count("waiting at gate one") == 1
    expect(cell).to_have_attribute("data-state", "success")
    expect(cell).to_be_focused()
    assert grid.evaluate("scrollY") == scrolled
    expect(listing.locator("#dag-gated .badge")).to_have_text("success")
    expect(listing.get_by_label("How many")).to_have_value("42")
    expect(listing.get_by_label("How many")).to_be_focused()


def test_the_list_narrows_as_one_types_and_its_address_follows(visit):
    page = visit("/")
    names = page.locator(".dag-row th a")
    page.get_by_role("searchbox").fill("매출")
    expect(names).to_have_text(["sales"])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.reload()
    expect(names).to_have_text(["sales"])
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Owner").select_option(MARKUP)
    expect(names).to_have_text(["marked_up"])
    link(page, "Paused 0").click()
    expect(page.get_by_text("No DAG matches")).to_be_visible()


def test_times_are_in_the_dags_zone_the_viewers_or_utc_and_are_named(site, visit):
    page = visit(RUN, timezone_id="America/New_York")
    date = page.locator(".facts time").first
    expect(date).to_have_text("2024-10-02 09:00 JST")
    page.get_by_label("Time zone").select_option(label="Mine: America/New_York")
    expect(date).to_have_text("2024-10-01 20:00 EDT")
    page.get_by_label("Time zone").select_option("UTC")
    page.reload()
    expect(date).to_have_text("2024-10-02 00:00 UTC")
    page.goto(f"{site.url}{RUN}?tz=Asia/Dubai")
    expect(date).to_have_text("2024-10-02 04:00 UTC+04")


def test_the_graph_folds_groups_zooms_and_leads_to_a_mapped_task(visit):
    page = visit(f"/dags/sales/graph?run={quote(RUN_ID)}")
    drawing = page.locator(".graph svg")
    expect(page.locator("[data-name='region.a']")).to_contain_text("success 3/3")
    expect(drawing).to_contain_text("when done")
    page.get_by_text("▾ extract", exact=True).last.click()
    expect(page.locator("[data-name='extract.orders']")).to_have_count(0)
    expect(page.locator("[data-name='extract']")).to_contain_text("success 2/2")
    page.wait_for_load_state()
    width = drawing.bounding_box()["width"]
    button(page, "Zoom in").click()
    assert drawing.bounding_box()["width"] == pytest.approx(width * 1.3, abs=1)
    page.locator("[data-name='region.a'] a").click()
    expect(page.locator("#instances tbody a")).to_have_text(["region.a[0]", "region.a[1]", "region.a[2]"])


def test_dragging_across_the_calendar_previews_a_backfill_and_then_shows_its_progress(site, visit):
    page = visit("/dags/sales/calendar?month=2024-10")
    expect(day(page, 1)).to_have_accessible_name("1 October 2024, 1 missing")
    expect(day(page, 2)).to_have_accessible_name("2 October 2024, 1 success")
    day(page, 10).focus()
    for key in ("Shift+ArrowDown", "Shift+ArrowLeft", "Space"):
        page.keyboard.press(key)
    expect(page.locator("#touches h2")).to_have_text("7 runs to create, 0 to run again and 0 to keep.")
    expect(page.get_by_label("Last day")).to_have_value("2024-10-16")
    page.keyboard.press("Escape")
    expect(day(page, 16)).to_be_focused()

    day(page, 2).hover()
    page.mouse.down()
    day(page, 1).hover()
    page.mouse.up()
    expect(page.locator("#touches h2")).to_have_text("1 run to create, 0 to run again and 1 to keep.")
    assert len(site.home.runs("sales")) == 1
    button(page, "Start the backfill").click()
    progress = page.get_by_role("region", name="Backfill 2")
    expect(progress).to_contain_text("2 of 2")
    expect(progress.locator(".badge")).to_have_text("success")
    expect(day(page, 1)).to_have_accessible_name("1 October 2024, 1 success")
    assert [run.logical_date.day for run in site.home.runs("sales")] == [1, 2]


def test_clearing_one_index_of_a_mapped_group_previews_and_clears_only_that_index(site, visit):
    page = visit(f"{RUN}/tasks/region.a?map_index=1")
    link(page, "Clear").click()
    touched = page.get_by_role("dialog").locator("tbody th")
    expect(touched).to_have_text(["region.a[1]", "region.b[1]", "publish", "通知"])
    page.get_by_label("Downstream").uncheck()
    expect(touched).to_have_text(["region.a[1]"])
    page.get_by_label("Downstream").check()
    expect(touched).to_have_count(4)
    button(page, "Clear").click()
    expect(page.locator("#why")).to_contain_text("paused")
    states = site.home.states("sales", RUN_ID)
    assert {name for name in states if states[name] is None} == {"region.a[1]", "region.b[1]", "publish", "通知"}


def test_a_secret_in_the_template_of_a_task_that_never_ran_shows_as_stars(site, visit):
    site.home.run("variables", "set", "api_secret", "s3cr3t-value")
    page = trigger(visit, "secretive")
    expect(state_shown(page)).to_have_text("failed")
    page.locator("#task-calls").get_by_role("link").click()
    expect(state_shown(page)).to_have_text("upstream failed")
    link(page, "Rendered fields").click()
    expect(page.locator("#view")).to_contain_text(re.compile(r"call --key \*\*\* --day \d{4}-\d\d-\d\d"))
    assert "s3cr3t" not in page.content()
    assert serious_findings(page) == []
    link(page, "Mark success").click()
    page.get_by_label("Upstream").check()
    expect(page.locator("#touches")).to_have_text("2 task instances will be marked success.")
    button(page, "Mark success").click()
    expect(state_shown(page)).to_have_text("success")
    assert site.home.states("secretive") == {"fails": "success", "calls": "success"}


def test_the_trigger_form_is_made_from_the_params_and_keeps_what_was_typed_when_refused(site, visit):
    page = visit("/dags/with_params", viewport={"width": 1280, "height": 500})
    link(page, "Trigger").click()
    page.get_by_label("How many").fill("0")
    expect(button(page, "Trigger")).to_be_in_viewport()
    assert "hunter2" not in page.content()
    page.get_by_label("region").select_option(label="west")
    page.get_by_label("dry").select_option(label="true")
    button(page, "Trigger").click()
    expect(page.get_by_role("alert")).to_contain_text("0 is less than the minimum of 1")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    forgive(page, 400)
    page.get_by_label("How many").fill("5")
    button(page, "Trigger").click()
    expect(state_shown(page)).to_have_text("success")
    link(page, "echo").click()
    link(page, "XComs").click()
    given = {"count": 5, "region": "west", "dry": True, "note": None, "ids": [1, 2]}
    assert site.home.runs("with_params")[0].conf == given
    assert json.loads(page.locator("#view pre").inner_text()) == given | {"api_token": "hunter2-default"}


def test_users_text_stays_text(site, visit):
    page = trigger(visit, "marked_up")
    expect(state_shown(page)).to_have_text("failed")
    run, dag = page.url, f"{site.url}/dags/marked_up"
    for address, place in [
        (f"{site.url}/", "#dag-marked_up"),
        (f"{dag}/trigger", "#sheet"),
        (f"{dag}/source", ".source"),
        (f"{dag}/graph", "#heading"),
        (run, "#conf"),
        (run, "#why"),
        (f"{run}/tasks/throw", "#why"),
        (f"{run}/tasks/throw?tab=attempts", "main table"),
        (f"{run}/tasks/shout?search=<script>", ".matches"),
        (f"{run}/tasks/shout", ".log pre"),
        (f"{run}/tasks/shout?tab=xcoms", "#view"),
        (f"{run}/tasks/shout?tab=fields", "#view"),
        (f"{dag}/docs", ".prose"),
    ]:
        page.goto(address)
        expect(page.locator(place)).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, script, [href^=javascript])")).to_have_count(0)
    expect(page.locator(".prose strong")).to_have_text("bold")


def test_a_long_log_opens_at_its_end_and_is_searched_paged_and_downloaded_whole(site, visit):
    path = site.home.state / f"logs/dag_id=sales/run_id={RUN_ID}/task_id=region.b/map_index=0/attempt=1.log"
    wait_until(path.exists)
    lines = [f"line {number} {'Needle 바늘' if number == 777 else 'straw'}" for number in range(100_000)]
    path.write_text("\n".join(lines) + "\n")
    page = visit(f"{RUN}/tasks/region.b?map_index=0")
    page.route("**/log?*", lambda route: route.fulfill(status=503))
    page.reload()
    expect(page.locator(".log [data-status]")).to_contain_text("cannot be reached")
    page.unroute("**/log?*")
    page.errors[:] = [error for error in page.errors if "503" not in error]
    text = page.locator(".log pre")
    expect(text).to_contain_text("line 99999 straw")
    first = text.inner_text().splitlines()
    assert len(first) < 5000
    button(page, "Show earlier lines").click()
    shown = wait_until(lambda: (now := text.inner_text().splitlines()) != first and now)
    assert shown == lines[-len(shown) :]
    page.get_by_role("searchbox").fill("needle 바늘")
    page.keyboard.press("Enter")
    expect(page.locator(".matches p")).to_have_text("1 matching line")
    button(page, "line 777 Needle 바늘").click()
    expect(text.locator("mark")).to_be_in_viewport()
    with page.expect_download() as download:
        link(page, "Download").click()
    assert download.value.path().read_bytes() == path.read_bytes()
