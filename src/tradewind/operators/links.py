"""Links from a task to the page of the other DAG that it triggers or waits for."""

from typing import Any
from urllib.parse import quote

from tradewind.authoring.configuration import conf
from tradewind.authoring.provider_support import BaseOperatorLink
from tradewind.authoring.stored_models import XCom
from tradewind.model.links import TRIGGERED_RUN_KEY
from tradewind.model.states import Dialect

XCOM_RUN_ID = TRIGGERED_RUN_KEY


class TriggerDagRunLink(BaseOperatorLink):
    name = "Triggered DAG"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        page, run_id = _page_of(operator.trigger_dag_id, operator), XCom.get_value(ti_key=ti_key, key=XCOM_RUN_ID)
        return f"{page}/runs/{quote(run_id, safe='')}" if run_id else page


class ExternalDagLink(BaseOperatorLink):
    name = "External DAG"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return _page_of(operator.external_dag_id, operator)


def _page_of(dag_id: str, operator: Any) -> str:
    base = conf.get("api" if operator.dag.dialect is Dialect.AIRFLOW_3 else "webserver", "base_url")
    return f"{base.rstrip('/')}/dags/{quote(dag_id, safe='')}"
