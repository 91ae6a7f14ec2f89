import pytest

from tests.support.cluster import Cluster, cluster  # noqa: F401


@pytest.fixture(scope="module")
def shared(tmp_path_factory, new_database, redis_server):
    """A web server, a scheduler and a worker on the default queue. Each test uses DAG ids and queues of its own."""
    root = tmp_path_factory.mktemp("cluster") / "home"
    made = Cluster(root, new_database("postgresql"), redis_server.new_database())
    try:
        made.worker = made.start_worker("-c", 4, waits=False)
        made.web = made.start_web()
        made.scheduler = made.start_scheduler()
        yield made
    finally:
        made.close()
