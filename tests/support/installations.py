"""The kinds of installation on which the stories and the scenarios run."""

from tests.support.cluster import Cluster
from tests.support.home import Home

# The database, and whether tasks run on a Celery worker.
INSTALLATIONS = {
    "sqlite": ("sqlite", False),
    "postgresql-celery": ("postgresql", True),
    "mysql": ("mysql", False),
}


class _Served(Cluster):
    """Its web server and worker start before the first command that may need them, with the settings of that moment."""

    def _serve(self, words):
        if not self.machines and ("scheduler" in words or "backfill" in words) and "--dry-run" not in words:
            self.start_worker(waits=False)
            self.start_web()

    def run(self, *words, **more):
        self._serve(words)
        return super().run(*words, **more)

    def start(self, *words):
        self._serve(words)
        return super().start(*words)


def make_home(request, name, root, variable="TRADEWIND_HOME"):
    """For a fixture. The home is closed with it."""
    database, has_celery = INSTALLATIONS[name]
    url = None if database == "sqlite" else request.getfixturevalue("blank_database")(database)
    if has_celery:
        home = _Served(root, url, request.getfixturevalue("redis_url"), variable)
    else:
        home = Home(root, variable)
        home.set(**{"database__url": url} if url else {})
    request.addfinalizer(home.close)
    return home
