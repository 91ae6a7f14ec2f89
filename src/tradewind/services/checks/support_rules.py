"""What users' code asks of Airflow and Tradewind lacks.

Loading a file stops at its first such fault, and never reaches those inside tasks. These rules read all of them.
"""

import ast
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from tradewind.config.settings import Settings
from tradewind.model.errors import TradewindError
from tradewind.model.plugins import PluginReport
from tradewind.scheduler.worker_environment import worker_environment
from tradewind.services.checks.findings import Finding, Place, Rule
from tradewind.services.checks.syntax import Code, last_name, text_of

_PROBE_SECONDS = 300
_CATCHES_A_MISSING_NAME = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}
_SESSION_MAKERS = {"create_session", "Session"}
_SESSION_CALLS = {"query", "execute", "scalar", "scalars", "add", "add_all", "merge", "delete", "get", "get_bind"}
_REFUSED_ARGUMENTS = {
    "run_as_user": "Run a worker as that user, and give the task its `queue`.",
    "executor": "Remove it, and choose the machine with `queue`.",
    "allowed_run_types": "Remove it, and limit who may trigger the DAG with a role.",
}
_IDLE_ARGUMENTS = {"executor_config", "resources", "default_view", "orientation", "owner_links"}


def unsupported_names(paths: Iterable[str], code: Code, settings: Settings) -> Iterator[Finding]:
    uses = [use for path in paths for use in _airflow_names(code.tree(path), code)]
    faults = _probe({dotted for dotted, _ in uses}, settings)
    # A name that cannot be imported is reported there, and not again at each use.
    at_imports = {(code.place(node).path, faults.get(dotted)) for dotted, node in uses if isinstance(node, ast.alias)}
    for dotted, node in uses:
        place, fault = code.place(node), faults.get(dotted)
        is_repeat = isinstance(node, ast.Name) and (place.path, fault) in at_imports
        if fault and not is_repeat and not _is_optional(node, code):
            message, _, fix = fault.partition(". ")
            fix = fix or "docs/compatibility.md lists what is supported."
            yield Finding(place, Rule.UNSUPPORTED_NAME, f"{message.rstrip('.')}.", fix, None, code.anchors(node))


def _airflow_names(tree: ast.Module, code: Code) -> list[tuple[str, ast.AST]]:
    """Each import from Airflow, and then each chain of attributes on one, as "module:attribute.attribute"."""
    uses: list[tuple[str, ast.AST]] = []
    bound: dict[ast.AST, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and not node.level and _is_airflows(node.module or ""):
            bound |= {alias: f"{node.module}:{alias.name.strip('*')}" for alias in node.names}
            uses += [(bound[alias], alias) for alias in node.names]
        elif isinstance(node, ast.Import):
            for alias in (each for each in node.names if _is_airflows(each.name)):
                bound[alias] = f"{alias.name}:"
                uses.append((bound[alias], alias))
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            meant = code.bindings(node)
            owner = bound.get(meant[0]) if len(meant) == 1 else None
            # `import airflow.settings` binds `airflow`.
            owner = "airflow:" if node.id == "airflow" and bound and not meant else owner
            if owner and (attributes := list(_attributes_read(node, code))):
                uses.append((".".join([owner, *attributes]), node))
    return uses


def _is_airflows(module: str) -> bool:
    return module.partition(".")[0] == "airflow"


def _attributes_read(node: ast.AST, code: Code) -> Iterator[str]:
    for outer in code.ancestors(node):
        if not isinstance(outer, ast.Attribute) or not isinstance(outer.ctx, ast.Load):
            return
        yield outer.attr


def _is_optional(node: ast.AST, code: Code) -> bool:
    """Whether the file has a way round it, or needs it only for types."""
    for outer in code.ancestors(node):
        if isinstance(outer, ast.Try) and (node in outer.body or node in outer.handlers):
            caught = [each for handler in outer.handlers for each in ast.walk(handler.type or ast.Name("Exception"))]
            if _CATCHES_A_MISSING_NAME & set(map(last_name, caught)) and _only_imports(outer.body):
                return True
        if isinstance(outer, ast.If) and _depends_on_release(outer.test, code):
            return True
        node = outer
    return False


def _only_imports(block: list[ast.stmt]) -> bool:
    """A broad `try` around a task's work is no fallback for a name."""
    return all(isinstance(each, ast.Import | ast.ImportFrom | ast.Assign) for each in block)


def _depends_on_release(test: ast.expr, code: Code) -> bool:
    def is_the_users_own_number(node: ast.AST) -> bool:
        values = code.bindings(node) if isinstance(node, ast.Name) and node.id != "TYPE_CHECKING" else []
        return bool(values) and all(isinstance(each, ast.Constant) for each in values)

    names = [last_name(each).upper() for each in ast.walk(test) if not is_the_users_own_number(each)]
    return any(name == "TYPE_CHECKING" or "VERSION" in name or name.startswith("AIRFLOW_V") for name in names)


def _probe(names: set[str], settings: Settings) -> dict[str, str]:
    """In a process of its own, since a name may be a provider's or a plugin's."""
    if not names:
        return {}
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "tradewind.worker.name_probe"],
            input=msgspec.json.encode(sorted(names)),
            env=worker_environment(settings),
            capture_output=True,
            timeout=_PROBE_SECONDS,
            check=True,
        )
        return msgspec.json.decode(done.stdout, type=dict[str, str])
    except (subprocess.SubprocessError, msgspec.DecodeError) as error:
        raise TradewindError(
            f"A provider or plugin hung or crashed as it was imported ({type(error).__name__}). "
            f"`tradewind plugins` may name it, and `--ignore {Rule.UNSUPPORTED_NAME}` leaves this rule out."
        ) from error


def database_sessions(paths: Iterable[str], code: Code) -> Iterator[Finding]:
    for node in (node for path in paths for node in ast.walk(code.tree(path))):
        match node:
            case ast.Attribute(ast.Name() as session, name) if name in _SESSION_CALLS and _is_session(session, code):
                message = f"`{session.id}.{name}` needs Airflow's own database, which Tradewind does not have."
                fix = "docs/compatibility.md names the supported ways to read and change the same things."
                yield Finding(code.place(node), Rule.UNSUPPORTED_NAME, message, fix, None, code.anchors(node))


def _is_session(name: ast.Name, code: Code) -> bool:
    scope = code.scope_of(name)
    if name.id == "session" and "provide_session" in map(last_name, getattr(scope, "decorator_list", ())):
        return True
    opened = (each for each in ast.walk(scope) if isinstance(each, ast.withitem))
    values = [*code.bindings(name), *(each.context_expr for each in opened if last_name(each.optional_vars) == name.id)]
    return any(last_name(value) in _SESSION_MAKERS and _comes_from_airflow(value, code) for value in values)


def _comes_from_airflow(node: ast.AST, code: Code) -> bool:
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    aliases = (
        [each for each in code.bindings(node) if isinstance(each, ast.alias)] if isinstance(node, ast.Name) else []
    )
    return any(_is_airflows(getattr(code.parent(each), "module", None) or each.name) for each in aliases)


def unsupported_arguments(paths: Iterable[str], code: Code) -> tuple[list[Finding], list[str]]:
    """A finding for each use of one that is refused, and a note for each that has no effect."""
    findings: list[Finding] = []
    idle: defaultdict[str, list[Place]] = defaultdict(list)
    for path in paths:
        for name, value in _arguments_of_dags_and_tasks(code.tree(path), code):
            if name in _REFUSED_ARGUMENTS:
                message, fix = f"`{name}` is not supported, and its DAG does not load.", _REFUSED_ARGUMENTS[name]
                place = code.place(value)
                findings.append(Finding(place, Rule.UNSUPPORTED_ARGUMENT, message, fix, None, code.anchors(value)))
            elif name in _IDLE_ARGUMENTS:
                idle[name].append(code.place(value))
    notes = [
        f"{first.path}:{first.line}: `{name}` has no effect" + (f" (used in {len(rest) + 1} places)." if rest else ".")
        for name, (first, *rest) in sorted(idle.items())
    ]
    return findings, notes


def _arguments_of_dags_and_tasks(tree: ast.Module, code: Code) -> Iterator[tuple[str, ast.expr]]:
    given: dict[ast.expr, str] = {}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call) and _makes_dag_or_task(node)):
        for keyword in call.keywords:
            if keyword.arg not in (None, "default_args"):
                given[keyword.value] = str(keyword.arg)
                continue
            for held in code.bindings(keyword.value) if isinstance(keyword.value, ast.Name) else [keyword.value]:
                if isinstance(held, ast.Dict):
                    given |= {value: text_of(key) or "" for key, value in zip(held.keys, held.values, strict=True)}
                elif isinstance(held, ast.Call) and last_name(held) == "dict":
                    given |= {each.value: each.arg or "" for each in held.keywords}
    # Providers' operators have a `resources` of their own.
    for value, name in given.items():
        is_unset = isinstance(value, ast.Constant) and not value.value
        if not is_unset and (name != "resources" or isinstance(value, ast.Dict)):
            yield name, value


def _makes_dag_or_task(call: ast.Call) -> bool:
    names = {last_name(call), last_name(getattr(call.func, "value", None))}
    return bool(names & {"DAG", "dag", "task", "TaskGroup", "task_group"}) or any(
        each.arg in ("task_id", "dag_id") for each in call.keywords
    )


def unsupported_plugins(report: PluginReport) -> tuple[list[Finding], list[str]]:
    findings, notes = [], []
    for source, error in report.errors.items():
        cause = error.strip().splitlines()[-1]
        findings.append(Finding(Place(source, 1), Rule.UNSUPPORTED_PLUGIN, cause, "`tradewind plugins` says more."))
    for plugin in report.plugins:
        for part, names in plugin.parts_without_effect.items():
            listed = f"{part} of the plugin {plugin.name} ({', '.join(names)})"
            if part == "listeners":
                message, fix = f"The {listed} are never called.", "Use callbacks, set by a task_policy or dag_policy."
                findings.append(Finding(Place(plugin.source, 1), Rule.UNSUPPORTED_PLUGIN, message, fix))
            else:
                notes.append(f"{plugin.source}: the {listed} have no effect.")
    return findings, notes
