from urllib.parse import quote

from tests.processes.building import write_dag
from tests.support.web import Web

LINKS = """
from airflow.models import BaseOperator, BaseOperatorLink

def link(name, address):
    return type("Link", (BaseOperatorLink,), {"name": name, "get_link": lambda self, operator, ti_key: address})()

class Remote(BaseOperator):
    operator_extra_links = (link("Console", "https://console.example/?a=1&b=2"), link("Script", "javascript:alert(1)"))

    def execute(self, context):
        pass
"""


def test_a_tasks_page_shows_its_links_to_the_web_only(home):
    write_dag(home, "remote", 'Remote(task_id="job")', top=LINKS)
    home.start_scheduler()
    [run] = home.finished_runs("remote")
    web = Web(home)
    page = web.client().get(f"/dags/remote/runs/{quote(run.run_id)}/tasks/job").text
    web.close()
    assert '<a href="https://console.example/?a=1&amp;b=2" rel="noreferrer">Console</a>' in page
    assert "javascript:" not in page
