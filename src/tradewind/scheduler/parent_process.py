"""Starting a warm parent. This imports little, so that one can warm up while the scheduler imports the rest."""

import os
import socket
import subprocess
import sys

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.scheduler.surroundings import surroundings
from tradewind.scheduler.worker_environment import worker_environment


class ParentProcess:
    def __init__(self, settings: Settings) -> None:
        environment = worker_environment(settings)
        self.requests, far_end = socket.socketpair()
        self.reports, reports_end = os.pipe()
        descriptors = (far_end.fileno(), reports_end)
        try:
            # -P keeps the working folder, where a user's file could shadow a library, off the import path.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tradewind.worker.parent", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                env=environment,
                pass_fds=descriptors,
                start_new_session=True,
            )
        except OSError:
            self._close_our_ends()
            raise
        finally:
            far_end.close()
            os.close(reports_end)
        self.pid = self._process.pid

    def end(self) -> None:
        self._close_our_ends()
        self._process.kill()
        self._process.wait()

    def _close_our_ends(self) -> None:
        os.close(self.reports)
        self.requests.close()


class HeadStart:
    """A parent that is started before it is known whether this scheduler will lead."""

    def __init__(self, settings: Settings) -> None:
        # A home that is refused is left as it was found.
        AirflowHome(settings).our_database_url()
        settings.home.create()
        self._settings = settings
        self._surroundings = surroundings(settings)
        self._process: ParentProcess | None = ParentProcess(settings)

    def take(self) -> ParentProcess | None:
        """Gives it once, unless packages were installed meanwhile, as during a long wait for the database."""
        if surroundings(self._settings) != self._surroundings:
            self.close()
        process, self._process = self._process, None
        return process

    def close(self) -> None:
        if self._process:
            self._process.end()
            self._process = None
