"""Logging in, sessions and tokens, and what guards every request."""

import re
from datetime import timedelta

import pytest

from tests.support.web import PASSWORD, Web
from tradewind.config.web import MAX_BODY_BYTES
from tradewind.services import variables
from tradewind.services.access import audit, logins, users
from tradewind.services.access.logins import Throttle, TooManyLogins
from tradewind.web.access import CSRF_HEADER, SESSION_COOKIE


def log_in(client, username="admin", password=PASSWORD, prefix="", **fields):
    return client.post(f"{prefix}/login", data={"username": username, "password": password, **fields})


def token_of(client, username="op", password=PASSWORD):
    return client.post("/auth/token", json={"username": username, "password": password})


def test_logging_in_leads_back_to_the_page_and_logging_out_ends_the_session(web):
    browser = web.client(None)
    assert browser.get("/pools?q=a").headers["location"] == "/login?next=%2Fpools%3Fq%3Da"
    assert "is wrong" in log_in(browser, password="wrong").text
    answer = log_in(browser, "Admin", next="/pools?q=a")
    assert answer.headers["location"] == "/pools?q=a"
    assert {"httponly", "samesite=lax"} <= set(answer.headers["set-cookie"].lower().split("; "))
    cookie = browser.cookies[SESSION_COOKIE]
    csrf_token = re.search(r'name="csrf_token" value="(\w+)"', browser.get("/pools").text)[1]
    assert browser.post("/logout", data={"csrf_token": csrf_token}).headers["location"] == "/login"
    assert browser.get("/pools", headers={"Cookie": f"{SESSION_COOKIE}={cookie}"}).status_code == 303


def test_a_login_never_leads_to_another_site(shared_web):
    for onward in ("https://other.invalid", "//other.invalid", "/\\other.invalid", "/\t/other.invalid", "x", "/a\n"):
        assert log_in(shared_web.client(None), next=onward).headers["location"] == "/"


def test_a_change_needs_the_csrf_token_of_its_own_session(shared_web):
    browser, form = shared_web.client(), {"key": "forged", "value": "x"}
    own = browser.headers.pop(CSRF_HEADER)
    for wrong in ({}, {"csrf_token": "한"}, {"csrf_token": shared_web.session()[1]}):
        assert browser.post("/variables/new", data=form | wrong).status_code == 403
    assert "forged" not in variables.variable_keys(shared_web.installation)
    assert browser.post("/variables/new", data=form | {"csrf_token": own}).status_code == 200


def test_a_page_of_another_site_can_neither_log_in_nor_use_basic_auth(shared_web):
    nobody, form = shared_web.client(None), {"username": "op", "password": PASSWORD}
    for headers in ({"Origin": "http://localhost:3000"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert nobody.post("/login", data=form, headers=headers).status_code == 403
        assert nobody.post("/variables/new", auth=("op", PASSWORD), headers=headers).status_code == 403
    assert nobody.post("/login", data=form, headers={"Origin": "http://localhost"}).status_code == 303


def test_a_token(shared_web):
    nobody = shared_web.client(None)
    answer = token_of(nobody)
    assert answer.status_code == 201
    bearer = {"Authorization": f"Bearer {answer.json()['access_token']}"}
    assert nobody.post("/variables/new", data={"key": "by token"}, headers=bearer).status_code == 200
    assert nobody.post("/variables/new", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert nobody.post("/variables/new", headers={"Authorization": "Basic %%%x"}).status_code == 401
    assert nobody.post("/auth/token", data={"username": "op", "password": PASSWORD}).status_code == 201
    assert token_of(nobody, "no\0body").status_code == 401
    for body in (b"", b"[]", b'{"username": "op"}', b'{"username": "", "password": ""}', b'{"username": "\xff"}'):
        assert nobody.post("/auth/token", content=body).status_code == 400


def test_a_session_expires(shared_web):
    site, user = shared_web.app.state.site, users.find_user(shared_web.installation, "op")
    assert site.logins.user_of(site.logins.begin_session(user, timedelta(0), "login", "")) is None


@pytest.mark.parametrize("change", [("reset-password", "-p", "another"), ("delete",)])
def test_a_command_ends_every_way_in(web, change):
    browser, nobody = web.client("op"), web.client(None)
    bearer = {"Authorization": f"Bearer {token_of(nobody).json()['access_token']}"}

    def admitted():
        answers = (
            browser.get("/pools"),
            nobody.get("/pools", headers=bearer),
            nobody.get("/pools", auth=("op", PASSWORD)),
        )
        return [each.status_code == 200 for each in answers]

    assert admitted() == [True] * 3
    web.home.run("users", *change, "-u", "op")
    assert admitted() == [False] * 3


def test_changing_ones_own_password_ends_the_other_sessions(web):
    here, elsewhere = web.client(None), web.client("viewer")
    log_in(here, "viewer")
    here.headers[CSRF_HEADER] = re.search(r'name="csrf_token" value="(\w+)"', here.get("/account").text)[1]
    form = {"current": PASSWORD, "password": "새 암호", "again": "새 암호"}
    assert "current password is wrong" in here.post("/account", data=form | {"current": "no"}).text
    assert "differ" in here.post("/account", data=form | {"again": "no"}).text
    assert here.post("/account", data=form).status_code == 200
    assert (here.get("/pools").status_code, elsewhere.get("/pools").status_code) == (200, 303)
    assert web.client(None).get("/pools", auth=("viewer", "새 암호")).status_code == 200


def test_basic_auth_pays_for_one_hash(web, monkeypatch):
    hashed, matches = [], logins.matches
    monkeypatch.setattr(logins, "matches", lambda *given: hashed.append(1) or matches(*given))
    nobody = web.client(None)
    assert [nobody.get("/pools", auth=("op", PASSWORD)).status_code for _ in range(8)] == [200] * 8
    assert len(hashed) == 1
    assert users.find_user(web.installation, "op").password_hash.startswith("$argon2id$")


def test_failures_by_every_door_count_together_and_stop_even_a_remembered_password(web, monkeypatch):
    monkeypatch.setattr(logins, "WINDOW_SECONDS", 3600)
    nobody, browser = web.client(None), web.client("op")

    def tries(password):
        by_basic = nobody.post("/variables/new", data={"key": "k"}, auth=("OP", password))
        return [by_basic, token_of(nobody, "op", password), log_in(web.client(None), "op", password)]

    assert [each.status_code for each in tries(PASSWORD)] == [200, 201, 303]
    assert [each.status_code for each in tries("a") + tries("b")] == [401] * 5 + [429]
    assert [(each.status_code, "retry-after" in each.headers) for each in tries(PASSWORD)] == [(429, True)] * 3
    assert browser.get("/pools").status_code == 200
    assert token_of(nobody, "viewer").status_code == 201


@pytest.mark.parametrize(
    ("failures", "stopped", "let_in"),
    [
        ([("ann", "here")] * 5, ("ann", "here"), ("ann", "there")),
        ([("ann", f"place {n}") for n in range(20)], ("ann", "there"), ("bob", "there")),
        ([(f"user {n}", "here") for n in range(30)], ("bob", "here"), ("bob", "there")),
    ],
)
def test_the_limits_on_failures_last_a_minute(failures, stopped, let_in):
    throttle = Throttle()
    for failure in failures:
        throttle.check(*failure, now=100)
        throttle.count_failure(*failure, now=100)
    with pytest.raises(TooManyLogins, match="in 15 seconds"):
        throttle.check(*stopped, now=145)
    throttle.check(*let_in, now=145)
    throttle.check(*stopped, now=160)


def test_the_audit_log_has_changes_and_refusals_and_no_secret(web, client):
    secret = "s3cr3t-text"
    client.post("/variables/new", data={"key": "plain", "value": secret})
    client.post("/connections/new", data={"conn_id": "db", "conn_type": "http", "password": secret, "extra": secret})
    client.post("/users/new", data={"username": "ann", "password": secret, "role": "Viewer"})
    web.client("viewer").post("/variables/delete?key=plain")
    log_in(web.client(None), secret, secret)
    entries = [each for each in audit.latest(web.installation, 50) if each.event != "login"]
    assert [(each.username, each.event, each.status, each.detail) for each in reversed(entries)] == [
        ("admin", "create variable", 200, '{"key": "plain"}'),
        ("admin", "create connection", 200, '{"conn_id": "db"}'),
        ("admin", "create user", 200, '{"user": "ann", "roles": ["Viewer"]}'),
        ("viewer", "delete variable", 403, ""),
        ("", "login failed", 401, ""),
    ]
    stored = b"".join(path.read_bytes() for path in web.home.state.glob("tradewind.db*"))
    assert secret.encode() not in stored
    assert client.cookies[SESSION_COOKIE].encode() not in stored
    assert "Delete variable" in client.get("/audit?user=viewer").text
    assert "Create variable" not in client.get("/audit?user=viewer").text
    web.home.run("db", "clean", "--clean-before-timestamp", "2100-01-01", "-t", "log", "--yes")
    assert audit.latest(web.installation, 50) == []


def test_every_answer_forbids_inline_script_and_frames(shared_web):
    for path in ("/login", "/pools", "/no-such-page", "/api/v2/nothing", "/static/icon.svg"):
        policy = shared_web.client().get(path).headers["content-security-policy"].split("; ")
        assert {"script-src 'self'", "frame-ancestors 'none'"} <= set(policy)


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(shared_web):
    nobody, body = shared_web.client(None), b" " * (MAX_BODY_BYTES + 1)
    for content in (body, iter([body])):
        assert nobody.post("/auth/token", content=content).status_code == 413


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:9", "127.0.0.1:8080", "[::1]:8080", "app.localhost")),
        *(
            (host, 400)
            for host in ("rebound.invalid", "localhost.rebound.invalid", "127.0.0.1.rebound.invalid", "[", "")
        ),
    ],
)
def test_on_loopback_only_its_own_names_are_answered(shared_web, host, status):
    assert shared_web.client(None).get("/login", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("passed_on", ["/team/flow", ""])
def test_behind_a_proxy_that_keeps_or_strips_the_prefix(home, passed_on):
    home.set(webserver__base_url="https://proxy.invalid/team/flow/")
    web = Web(home)
    nobody = web.client(None)
    nobody.headers.update({"Host": "proxy.invalid", "Origin": "https://proxy.invalid"})
    assert nobody.get(f"{passed_on}/pools").headers["location"] == "/team/flow/login?next=%2Fpools"
    answer = log_in(nobody, prefix=passed_on, next="/pools")
    assert answer.headers["location"] == "/team/flow/pools"
    assert {"Path=/team/flow", "Secure"} <= set(answer.headers["set-cookie"].split("; "))
    browser = web.client()
    links = re.findall(r'(?:href|src|action)="([^#"][^"]*)"', browser.get(f"{passed_on}/pools").text)
    assert {link[: len("/team/flow/")] for link in links} == {"/team/flow/"}
    assert browser.get(f"{passed_on}/static/icon.svg").status_code == 200
    assert browser.get(f"{passed_on}/home").headers["location"] == "/team/flow/"
    web.close()
