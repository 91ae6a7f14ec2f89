"""The pages that are about the installation, and not about one DAG."""

from fastapi import APIRouter

from tradewind.web.pages.installation import (
    assets,
    audit,
    backfills,
    connections,
    playground,
    pools,
    roles,
    users,
    variables,
)

router = APIRouter()
for _page in (assets, audit, backfills, connections, playground, pools, roles, users, variables):
    router.include_router(_page.router)
