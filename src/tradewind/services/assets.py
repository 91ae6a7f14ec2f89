"""The assets that DAG files name, and those that tasks have updated."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, field

from tradewind.model.assets import AliasRef, AssetEvent, AssetRef, references
from tradewind.model.calls import FindAssetEvents
from tradewind.model.errors import NotFoundError, TradewindError, UsageError, did_you_mean
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

Role = Literal["schedules", "produces", "consumes"]


class Use(Struct, frozen=True):
    dag_id: str
    # None where the DAG is scheduled on the asset.
    task_id: str | None
    role: Role


class KnownAsset(Struct):
    name: str | None
    uri: str | None
    group: str | None
    is_alias: bool = False
    uses: list[Use] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.name or self.uri or ""

    def used(self, role: Role) -> list[Use]:
        return list(dict.fromkeys(use for use in self.uses if use.role == role))


def _uses(dag: KnownDag) -> Iterator[tuple[AssetRef | AliasRef, Use]]:
    for task in dag.spec.tasks:
        yield from ((reference, Use(dag.dag_id, task.task_id, "produces")) for reference in task.outlets)
        yield from ((reference, Use(dag.dag_id, task.task_id, "consumes")) for reference in task.inlets)
    if dag.spec.asset_condition:
        yield from ((each, Use(dag.dag_id, None, "schedules")) for each in references(dag.spec.asset_condition))


def list_assets(installation: Installation, dags: list[KnownDag]) -> list[KnownAsset]:
    """Aliases are among them."""
    uses = [use for dag in dags for use in _uses(dag)]
    with installation.store.read() as transaction:
        updated = [AssetRef(name, uri) for name, uri in transaction.assets.updated()]
    whole = [each for each, _ in uses if isinstance(each, AssetRef) and each.name and each.uri] + updated
    # A reference that gives only a name or only a URI stands for the asset that has it.
    completed: dict[tuple[str | None, str | None], AssetRef] = {
        part: each for each in reversed(whole) for part in ((each.name, None), (None, each.uri))
    }
    found: dict[tuple[bool, str | None, str | None], KnownAsset] = {}

    def known(reference: AssetRef | AliasRef) -> KnownAsset:
        if isinstance(reference, AliasRef):
            return found.setdefault((True, reference.name, None), KnownAsset(reference.name, None, "asset", True))
        asset = completed.get((reference.name, reference.uri), reference)
        return found.setdefault((False, asset.name, asset.uri), KnownAsset(asset.name, asset.uri, asset.group))

    for reference, use in uses:
        known(reference).uses.append(use)
    for reference in updated:
        known(reference)
    return sorted(found.values(), key=lambda asset: (asset.title, asset.uri or ""))


def find_asset(assets: list[KnownAsset], name: str | None, uri: str | None, *, is_alias: bool = False) -> KnownAsset:
    if is_alias and (uri or not name):
        raise UsageError("An alias has a name and no URI. Give --name.")
    if not (name or uri):
        raise UsageError("Give --name or --uri.")
    kind, among = "alias" if is_alias else "asset", [each for each in assets if each.is_alias == is_alias]
    found = [each for each in among if (not name or each.name == name) and (not uri or each.uri == uri)]
    if len(found) > 1:
        raise TradewindError(f"{len(found)} assets match {name or uri!r}. Give both --name and --uri.")
    if not found:
        hint = did_you_mean(name or uri or "", [(each.name if name else each.uri) or "" for each in among])
        raise NotFoundError(f"No {kind} matches {name or uri!r}.{hint or ' See `tradewind assets list`.'}")
    return found[0]


def producer_of(asset: KnownAsset, dags: list[KnownDag]) -> KnownDag:
    dag_ids = sorted({use.dag_id for use in asset.used("produces")})
    if not dag_ids:
        raise NotFoundError(f"No task has {asset.title} among its outlets, so no DAG makes it.")
    if len(dag_ids) > 1:
        raise TradewindError(f"{', '.join(dag_ids)} all make {asset.title}. Choose one with `tradewind dags trigger`.")
    return next(dag for dag in dags if dag.dag_id == dag_ids[0])


def last_event(installation: Installation, asset: KnownAsset) -> AssetEvent | None:
    wanted = FindAssetEvents(alias=asset.name) if asset.is_alias else FindAssetEvents(name=asset.name, uri=asset.uri)
    with installation.store.read() as transaction:
        return transaction.assets.latest(wanted)
