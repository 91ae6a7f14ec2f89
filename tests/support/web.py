"""A home with a user of each role, and ways to reach its web server."""

import functools
import re
from datetime import UTC, datetime, timedelta

import httpx2
from fastapi.testclient import TestClient

from tests.support.home import wait_until
from tradewind.config.settings import Settings
from tradewind.model.access import Role, User
from tradewind.services.access.passwords import hash_password
from tradewind.services.installation import Installation
from tradewind.web.access import CSRF_HEADER, SESSION_COOKIE, Viewer
from tradewind.web.app import create_app

PASSWORD = "correct horse"
# Each user is named as its only role, in lower case. finance-bi has no permissions but what DAG files grant it.
ROLES = ("Admin", "Op", "User", "Viewer", "Public", "finance-bi")


@functools.cache
def _password_hash():
    return hash_password(PASSWORD)


class Web:
    """Set the home's settings first. The web never reads the DAG folder: run `dags reserialize` or a scheduler."""

    def __init__(self, home):
        self.home = home
        self.installation = Installation(Settings(home.env), print)
        with self.installation.store.write() as transaction:
            transaction.accounts.save_role(Role("finance-bi"))
        for role in ROLES:
            self.add_user(role.lower(), role)
        self.app = create_app(self.installation)
        self.url = None

    def add_user(self, username, *roles):
        user = User(username=username, roles=roles, password_hash=_password_hash(), created_at=datetime.now(UTC))
        with self.installation.store.write() as transaction:
            transaction.accounts.save_user(user)

    def session(self, username="admin"):
        """The cookie and the CSRF token of a new session. The cookie's value also works as a bearer token."""
        site = self.app.state.site
        with self.installation.store.read() as transaction:
            user = transaction.accounts.user(username)
        token = site.logins.begin_session(user, timedelta(hours=1), "login", "")
        return token, Viewer(site, user, site.rulebook.rights_of(user), token).csrf_token

    def client(self, username="admin"):
        """In this process, logged in as a browser is and sending the CSRF token. None is nobody."""
        client = TestClient(self.app, base_url="http://localhost", follow_redirects=False)
        if username:
            token, csrf_token = self.session(username)
            client.cookies.set(SESSION_COOKIE, token)
            client.headers[CSRF_HEADER] = csrf_token
        return client

    def serve(self, command="webserver"):
        """Start the real command on a free port, and give its address. `standalone` schedules too."""
        self.process = self.home.start(command)
        self.url = served_address(self.process)
        return self.url

    def log_in(self, browser_context, username="admin"):
        """Give a Playwright context a session on the server that `serve` started."""
        browser_context.add_cookies([{"name": SESSION_COOKIE, "value": self.session(username)[0], "url": self.url}])

    def close(self):
        self.installation.store.close()


def served_address(process):
    def announced():
        assert process.poll() is None, process.output.read_text()
        return re.search(r"Serving the web UI and API at (\S+?)/?\s", process.output.read_text())

    return wait_until(announced, "the web server")[1]


def http_client(url, **options):
    return httpx2.Client(base_url=url, trust_env=False, timeout=60, **options)
