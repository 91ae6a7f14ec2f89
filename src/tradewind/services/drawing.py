"""Graphs in Graphviz's DOT language."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tradewind.model.dag_spec import DagSpec, GroupSpec, TaskSpec
from tradewind.model.errors import TradewindError, UsageError
from tradewind.services.assets import KnownAsset

_SOURCE_SUFFIXES = (".dot", ".gv")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _digraph(title: str, statements: list[str]) -> str:
    heading = [f"graph [label={_quoted(title)} labelloc=t rankdir=LR]", "node [shape=rectangle style=rounded]"]
    return f"digraph {_quoted(title)} {{\n" + "".join(f"\t{line}\n" for line in heading + statements) + "}\n"


def tasks_as_dot(spec: DagSpec) -> str:
    groups: defaultdict[str | None, list[GroupSpec]] = defaultdict(list)
    tasks: defaultdict[str | None, list[TaskSpec]] = defaultdict(list)
    for group in spec.groups:
        groups[group.parent_id].append(group)
    for task in spec.tasks:
        tasks[task.group_id].append(task)

    def members(group_id: str | None) -> Iterator[str]:
        for task in tasks[group_id]:
            label = task.task_id.removeprefix(f"{group_id}." if group_id else "") + (" [ ]" if task.expansion else "")
            yield f"{_quoted(task.task_id)} [label={_quoted(label)} tooltip={_quoted(task.operator)}]"
        for group in groups[group_id]:
            yield f"subgraph {_quoted(f'cluster_{group.group_id}')} {{"
            yield f"\tlabel={_quoted(group.label or group.group_id.rpartition('.')[2])}"
            yield from (f"\t{line}" for line in members(group.group_id))
            yield "}"

    labels = {(above, below): f" [label={_quoted(label)}]" for above, below, label in spec.edge_labels}
    edges = [
        f"{_quoted(above)} -> {_quoted(task.task_id)}{labels.get((above, task.task_id), '')}"
        for task in spec.tasks
        for above in task.upstream
    ]
    return _digraph(spec.dag_id, [*members(None), *edges])


def dependencies_as_dot(specs: list[DagSpec], assets: list[KnownAsset]) -> str:
    """How DAGs follow each other: by sensor, by trigger, and by the assets between them."""
    statements = []
    for spec in specs:
        for task in spec.tasks:
            if (link := task.link) and link.dag_id:
                ends = (link.dag_id, spec.dag_id) if link.kind == "sensor" else (spec.dag_id, link.dag_id)
                label = _quoted(f"{link.kind}: {task.task_id}")
                statements.append(f"{' -> '.join(map(_quoted, ends))} [label={label}]")
    for asset in assets:
        node = _quoted(f"{'alias' if asset.is_alias else 'asset'}:{asset.uri or asset.name}")
        edges = [f"{_quoted(use.dag_id)} -> {node}" for use in asset.used("produces")]
        edges += [f"{node} -> {_quoted(use.dag_id)}" for use in asset.used("schedules")]
        if edges:
            statements += [f"{node} [label={_quoted(asset.title)} shape=cylinder]", *edges]
    return _digraph("DAG dependencies", list(dict.fromkeys(statements)))


def save(dot: str, path: Path) -> None:
    """In the format that its extension names."""
    suffix = path.suffix.lower()
    if not suffix:
        raise UsageError(f"Give {path} an extension that names its format, such as .png, .svg or .dot.")
    picture = dot.encode()
    if suffix not in _SOURCE_SUFFIXES:
        if (program := shutil.which("dot")) is None:
            raise TradewindError(f"A {suffix} file needs the program `dot`. Install Graphviz, or save a .dot file.")
        done = subprocess.run([program, f"-T{suffix[1:]}"], input=picture, capture_output=True)
        if done.returncode:
            raise TradewindError(f"`dot` could not draw it: {done.stderr.decode(errors='replace').strip()}")
        picture = done.stdout
    path.write_bytes(picture)
