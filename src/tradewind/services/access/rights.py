"""What a user may do. Pages, the API and event streams all ask here."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from tradewind.model.access import Action, Permission, Resource, Role, User
from tradewind.services.installation import Installation

ONE_DAG, RUNS_OF_ONE_DAG = "DAG:", "DAG Run:"
ADMIN = "Admin"
# Grants nothing. A role that has it gets no part of a DAG that it does not name, as in Airflow.
ONLY_AS_LISTED = Permission(Action.READ, "Only As Listed")

# To read one of these takes leave to read its DAG too, and to change one takes leave to edit its DAG.
PARTS_OF_A_DAG = frozenset(
    {Resource.DAG_RUN, Resource.DAG_CODE, Resource.TASK_INSTANCE, Resource.TASK_LOG, Resource.XCOM, Resource.BACKFILL}
)
_CHANGES = (Action.CREATE, Action.EDIT, Action.DELETE)

# A DAG's `access_control`: role name to permissions.
Grants = Mapping[str, Iterable[str]]


def _each(actions: Iterable[Action], *resources: Resource) -> frozenset[Permission]:
    return frozenset(Permission(action, resource) for action in actions for resource in resources)


_VIEWER = _each(
    [Action.READ], Resource.DAG, *PARTS_OF_A_DAG, Resource.IMPORT_ERROR, Resource.ASSET, Resource.POOL, Resource.JOB
) | _each([Action.READ], Resource.WEBSITE)
_USER = (
    _VIEWER
    | _each([Action.EDIT, Action.DELETE], Resource.DAG)
    | _each(_CHANGES, Resource.DAG_RUN, Resource.TASK_INSTANCE)
    | _each([Action.CREATE], Resource.ASSET)
)
_OP = (
    _USER
    | _each(Action, Resource.CONNECTION, Resource.VARIABLE, Resource.POOL, Resource.XCOM, Resource.BACKFILL)
    | _each([Action.READ], Resource.CONFIG)
    | _each([Action.DELETE], Resource.ASSET)
)
BUILT_IN_ROLES = {
    role.name: role
    for role in (
        Role(ADMIN, _each(Action, *Resource)),
        Role("Op", _OP),
        Role("User", _USER),
        Role("Viewer", _VIEWER),
        Role("Public"),
    )
}


class Rights:
    """One user's rights, as they stood when first asked for."""

    def __init__(self, roles: list[Role], grants_by_dag: Callable[[], Mapping[str, Grants]]) -> None:
        self._roles = roles
        self._grants_by_dag = grants_by_dag
        self._everywhere = frozenset().union(*(role.permissions for role in roles))

    def may(self, action: Action, resource: Resource, dag_id: str | None = None) -> bool:
        """With no `dag_id`, a DAG or a part of one means "for at least one DAG": the caller has to narrow it."""
        if resource is Resource.WEBSITE and action is Action.READ:
            return bool(self._everywhere or self._by_dag)
        if resource is not Resource.DAG and resource not in PARTS_OF_A_DAG:
            return (action, resource) in self._everywhere
        needed = _needed(action, resource)
        if needed <= self._everywhere:
            return True
        granted = self._by_dag.values() if dag_id is None else [self._by_dag.get(dag_id, set())]
        return any(needed - self._everywhere <= each for each in granted)

    def dag_ids(self, action: Action, resource: Resource) -> frozenset[str] | None:
        """The DAGs for which this is allowed, or None for all."""
        missing = _needed(action, resource) - self._everywhere
        return frozenset(dag_id for dag_id, granted in self._by_dag.items() if missing <= granted) if missing else None

    @cached_property
    def _by_dag(self) -> dict[str, set[Permission]]:
        found: dict[str, set[Permission]] = {}
        from_files = self._grants_by_dag()
        for role in self._roles:
            # A role that names no part of a DAG would be of no use by Airflow's rule, so its DAGs come whole.
            gets_parts = not any(each.resource in PARTS_OF_A_DAG or each == ONLY_AS_LISTED for each in role.permissions)
            for dag_id, granted in _granted_to(role, from_files).items():
                found.setdefault(dag_id, set()).update(granted, _parts_implied_by(granted) if gets_parts else ())
        return found


def _needed(action: Action, resource: Resource) -> set[Permission]:
    if resource not in PARTS_OF_A_DAG:
        return {Permission(action, resource)}
    return {Permission(action, resource), Permission(action if action is Action.READ else Action.EDIT, Resource.DAG)}


def _granted_to(role: Role, from_files: Mapping[str, Grants]) -> dict[str, set[Permission]]:
    granted: dict[str, set[Permission]] = {}
    for action, name in role.permissions:
        for prefix, resource in ((ONE_DAG, Resource.DAG), (RUNS_OF_ONE_DAG, Resource.DAG_RUN)):
            # As in Airflow, a file that has an `access_control` has the last word on its DAG.
            if name.startswith(prefix) and (dag_id := name.removeprefix(prefix)) not in from_files:
                granted.setdefault(dag_id, set()).add(Permission(action, resource))
    for dag_id, grants in from_files.items():
        for text in grants.get(role.name, ()):
            name, _, verb = text.rpartition(":")
            if verb in list(Action) and name in ("", Resource.DAG_RUN):
                granted.setdefault(dag_id, set()).add(Permission(Action(verb), name or Resource.DAG))
    return granted


def _parts_implied_by(granted: set[Permission]) -> frozenset[Permission]:
    implied = _each([Action.READ], *PARTS_OF_A_DAG) if (Action.READ, Resource.DAG) in granted else frozenset()
    # A grant that says what may be done to the runs means just that.
    if (Action.EDIT, Resource.DAG) in granted and not any(each.resource == Resource.DAG_RUN for each in granted):
        implied |= _each([Action.CREATE, Action.EDIT], Resource.DAG_RUN, Resource.TASK_INSTANCE)
    return implied


class Rulebook:
    """Gives each user's rights. It remembers only what cannot change: what a version of a DAG grants."""

    def __init__(self, installation: Installation) -> None:
        self._store = installation.store
        self._by_version: dict[str, dict[str, tuple[str, ...]]] = {}

    def rights_of(self, user: User) -> Rights:
        known = BUILT_IN_ROLES
        if not known.keys() >= set(user.roles):
            with self._store.read() as transaction:
                known = {role.name: role for role in transaction.accounts.roles()} | known
        return Rights([known[name] for name in user.roles if name in known], self.grants_by_dag)

    def grants_by_dag(self) -> dict[str, Grants]:
        """Of each DAG that has an `access_control`."""
        known = self._by_version
        with self._store.read() as transaction:
            versions = transaction.accounts.dag_versions()
            known = known | transaction.accounts.access_control_of(set(versions.values()) - known.keys())
        current = self._by_version = {version: known[version] for version in versions.values() if version in known}
        return {dag_id: current[version] for dag_id, version in versions.items() if current.get(version)}
