"""Brings the stored DAGs up to date for a command, which may find no scheduler running."""

import asyncio
import os
from collections.abc import Collection
from datetime import timedelta

from tradewind.model.dag_files import ParsedFile
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.scheduler.leadership import tell_leader
from tradewind.scheduler.parents import Parents
from tradewind.services.installation import Installation
from tradewind.worker.messages import Wake

_RECORD_BATCH = 50


def refresh(installation: Installation, only: Collection[str] | None = None) -> None:
    folder = DagFolder(installation.settings, installation.store)
    changed, doubtful, gone = folder.survey(timedelta(0), only)
    if (doubtful or gone) and installation.has_scheduler():
        # The scheduler's settings and environment are those that count, and it has seen to these.
        doubtful, gone = [], [path for path in gone if not os.path.exists(path)]
    if not (changed or doubtful or gone):
        return
    parsed = parse_files(folder, changed + doubtful)
    # Together with the first batch, so that a DAG whose file was renamed is never seen to be missing.
    for start in range(0, max(len(parsed), 1), _RECORD_BATCH):
        folder.record(parsed[start : start + _RECORD_BATCH], () if start else gone)
    tell_leader(installation.settings.home, Wake())


def parse_files(folder: DagFolder, paths: list[str]) -> list[ParsedFile]:
    async def parse_all() -> list[ParsedFile]:
        parents = Parents(folder.settings)
        try:
            return await asyncio.gather(*(folder.parse(path, parents) for path in paths))
        finally:
            parents.close()

    return asyncio.run(parse_all()) if paths else []
