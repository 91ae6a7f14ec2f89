import json
import urllib.request

from tradewind.config.settings import Settings
from tradewind.store.logs.log_store import LogStore

NAME = "dag_id=d/run_id=manual__2025-01-01T00:00:00+00:00/task_id=t/attempt=1.log"
SECRET = "not-a-real-secret"


class S3Server:
    """Moto, on loopback. What it holds outlasts a stop."""

    def __init__(self):
        self.port = 0
        self.start()
        urllib.request.urlopen(urllib.request.Request(f"{self.url}/bucket", method="PUT")).close()
        extra = {"endpoint_url": self.url, "region_name": "us-east-1"}
        self.connection = json.dumps({"conn_type": "aws", "login": "testing", "password": SECRET, "extra": extra})

    def start(self):
        from moto.server import ThreadedMotoServer

        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()
        self.port = self._server.get_host_and_port()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def stop(self):
        self._server.stop()


class Place:
    def __init__(self, root, address):
        self.root, self.address = root, address
        self.settings = {"logging__remote_base_log_folder": address, "logging__remote_log_conn_id": "logs"}

    def store(self, home="home"):
        environ = {f"TRADEWIND__{name.upper()}": value for name, value in self.settings.items()}
        return LogStore(Settings(environ | {"TRADEWIND_HOME": str(self.root / home)}), None)

    def objects(self):
        return sorted(path for path in (self.root / "shared").rglob("*") if path.is_file())


def content(logs, name=NAME):
    with logs.open(name) as log:
        return log.read()
