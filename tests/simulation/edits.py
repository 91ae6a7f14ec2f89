"""Changes to the DAG folder, recorded as the scheduler records what it has parsed."""

from contextlib import suppress

from tests.simulation import commands
from tests.simulation.dag_files import POOL, Author
from tests.simulation.scheduler import Crash
from tradewind.model.dag_files import DagFile, FoundDag, ParsedFile
from tradewind.model.dag_spec import version_of
from tradewind.model.dags import Pool
from tradewind.scheduler.catalog import record_files
from tradewind.store.database import StoreError

_REWRITES = {
    "tasks changed": Author.with_other_tasks,
    "schedule changed": Author.with_other_schedule,
    "limits changed": Author.with_other_limits,
}
EDITS = (*_REWRITES, "file broken", "file gone")


def set_up(world):
    save(world, world.author.first_versions())
    if "pools" in world.features:
        commands.set_pool(world, Pool(POOL, world.chance.randint(2, 3), include_deferred=world.chance.random() < 0.4))


def carry_out(world, name):
    dag = world.chance.choice(list(world.checker.rows.dags.values()))
    source = world.checker.source(dag.dag_id)
    with suppress(Crash, StoreError):
        if name in _REWRITES:
            save(world, [_REWRITES[name](world.author, source)])
        elif not dag.present:
            name = "file mended"
            save(world, [source])
        elif name == "file broken":
            _record(world, [ParsedFile(_file(world, dag.dag_id, error="SyntaxError"))], [])
        else:
            _record(world, [], [_file(world, dag.dag_id).path])
        world.note("edit", name, dag.dag_id)


def save(world, sources):
    for source in sources:
        world.checker.sources[version_of(source.spec)] = source
        world.trace.append((world.round, "saving", source.spec))
    _record(world, [ParsedFile(_file(world, each.spec.dag_id), [FoundDag(each.spec, 1)]) for each in sources], [])


def _file(world, dag_id, **more):
    return DagFile(path=f"/{dag_id}.py", sources={}, parsed_at=world.now, **more)


def _record(world, parsed, gone):
    with world.stage.store.write() as transaction:
        record_files(transaction, parsed, gone, world.stage.installation.airflow)
    world.wake_leader()
