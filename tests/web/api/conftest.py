import pytest

DAGS = """
from datetime import datetime
from airflow import DAG, Dataset
from airflow.decorators import task, task_group
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator

def dag(name, **options):
    return DAG(name, start_date=datetime(2024, 1, 1), **{"schedule_interval": None, **options})

with dag("sales_eu", tags=["sales", "eu"], default_args={"owner": "ann"}):
    EmptyOperator(task_id="extract") >> EmptyOperator(task_id="load", outlets=[Dataset("s3://data/sales")])

with dag("sales_us", tags=["sales"]):
    BashOperator(task_id="work", bash_command="echo $$ >> $OUT/sleepers; exec sleep 600")

with dag("cleaned", is_paused_upon_creation=False):
    start, stop = (BashOperator(task_id=name, bash_command="true") for name in ("start", "stop"))
    work = BashOperator(task_id="work", bash_command="echo $$ >> $OUT/sleepers; exec sleep 600")
    start >> work >> [EmptyOperator(task_id="report"), stop.as_teardown(setups=start)]

with dag("grouped"):
    @task
    def step(item):
        return item

    @task_group
    def each(item):
        step.override(task_id="b")(step.override(task_id="a")(item))

    each.expand(item=[1, 2, 3])

class Login:
    def __init__(self, password):
        self.password, self.template_fields = password, ["password"]

    def __repr__(self):
        return f"Login({self.password!r})"

class Call(BashOperator):
    template_fields = (*BashOperator.template_fields, "login")
    login = Login("{{ var.value.api_secret }}")

with dag("templated"):
    Call(task_id="call", bash_command="curl {{ var.value.api_secret }} {{ ds }}", env={"TOKEN": "abc", "N": 1})
    BashOperator(task_id="unknown", bash_command="{{ var.value.missing }}")
"""
LEDGER = """
from datetime import datetime
from airflow import DAG, Dataset
from airflow.operators.empty import EmptyOperator

grants = {"finance-bi": {"can_read", "can_edit"}}
with DAG("ledger", start_date=datetime(2024, 1, 1), schedule_interval=None, access_control=grants, tags=["money"]):
    EmptyOperator(task_id="close", outlets=[Dataset("s3://data/ledger")])
"""


@pytest.fixture(scope="module")
def site(shared_web):
    """With DAGs and no scheduler, so that nothing changes but by a request."""
    shared_web.home.write("dags.py", DAGS)
    shared_web.home.write("ledger.py", LEDGER)
    shared_web.home.write("broken.py", "from airflow import DAG\n1 / 0")
    shared_web.home.run("dags", "reserialize")
    return shared_web


@pytest.fixture(scope="module")
def admin(site):
    return site.client()
