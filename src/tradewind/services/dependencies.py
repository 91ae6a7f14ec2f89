"""How DAGs depend on each other: through assets, by triggering, and by waiting."""

from typing import Literal, NamedTuple

from tradewind.services.assets import KnownAsset
from tradewind.services.lookup import KnownDag


class Party(NamedTuple):
    kind: Literal["DAG", "asset", "alias"]
    name: str
    uri: str = ""


class Dependency(NamedTuple):
    upstream: Party
    downstream: Party
    how: str = ""


def party_of(asset: KnownAsset) -> Party:
    return Party("alias" if asset.is_alias else "asset", asset.title, asset.uri or "")


def dependencies(dags: list[KnownDag], assets: list[KnownAsset]) -> list[Dependency]:
    """Among these DAGs only, so that none which a user may not see is named."""
    found, dag_ids = [], {dag.dag_id for dag in dags}
    for asset in assets:
        found += [Dependency(Party("DAG", use.dag_id), party_of(asset)) for use in asset.used("produces")]
        found += [Dependency(party_of(asset), Party("DAG", use.dag_id)) for use in asset.used("schedules")]
    for dag in dags:
        for link in (task.link for task in dag.spec.tasks):
            if link and link.dag_id in dag_ids and link.dag_id != dag.dag_id:
                this, other = Party("DAG", dag.dag_id), Party("DAG", link.dag_id)
                is_trigger = link.kind == "trigger"
                found.append(
                    Dependency(this, other, "triggers") if is_trigger else Dependency(other, this, "awaited by")
                )
    return list(dict.fromkeys(found))


def around(found: list[Dependency], text: str) -> list[Dependency]:
    """Those within two steps of a DAG or asset whose name holds the text: from a DAG, over an asset, to the next."""
    wanted = text.casefold()
    near = {party for each in found for party in each[:2] if wanted in f"{party.name} {party.uri}".casefold()}
    near |= {party for each in found if not near.isdisjoint(each[:2]) for party in each[:2]}
    return [each for each in found if not near.isdisjoint(each[:2])]
