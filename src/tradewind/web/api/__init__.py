"""Airflow's REST API: /api/v1 as 2.11 has it and /api/v2 as 3.3 does, with one set of handlers behind both."""

from fastapi import APIRouter

# Importing a module adds its routes.
from tradewind.web.api import (  # noqa: F401
    assets,
    backfills,
    connections,
    dags,
    instances,
    logs,
    metrics,
    monitoring,
    pools,
    reference,
    repairs,
    runs,
    tasks,
    variables,
    xcoms,
)
from tradewind.web.api.errors import show_error as show_error
from tradewind.web.api.routing import ROUTERS

router = APIRouter()
for _each in (*ROUTERS.values(), monitoring.router, metrics.router, reference.router):
    router.include_router(_each)
