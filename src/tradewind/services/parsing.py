"""Brings the stored DAGs up to date for a command, which may find no scheduler running."""

import asyncio
import os
import time
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path

from tradewind.config.discovery import python_files
from tradewind.model.dag_files import DagFile, ParsedFile
from tradewind.model.errors import TradewindError
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.scheduler.leadership import tell_leader
from tradewind.services.installation import Installation
from tradewind.worker.messages import Wake

_RECORD_BATCH = 50


def refresh(installation: Installation, only: Collection[str] | None = None) -> None:
    if installation.is_server:
        return
    folder = DagFolder(installation.settings, installation.store)
    changed, doubtful, gone = folder.survey(timedelta(0), only)
    if (doubtful or gone) and installation.has_scheduler():
        # The scheduler's settings and environment are those that count, and it has seen to these.
        doubtful, gone = [], [path for path in gone if not os.path.exists(path)]
    if not (changed or doubtful or gone):
        return
    _record(installation, folder, parse_files(folder, changed + doubtful), gone)


def _record(installation: Installation, folder: DagFolder, parsed: list[ParsedFile], gone: list[str]) -> None:
    # Together with the first batch, so that a DAG whose file was renamed is never seen to be missing.
    for start in range(0, max(len(parsed), 1), _RECORD_BATCH):
        folder.record(parsed[start : start + _RECORD_BATCH], () if start else gone)
    tell_leader(installation.settings.home, Wake())


def parse_again(installation: Installation, root: Path) -> list[ParsedFile]:
    """Parse and record the files under `root`, changed or not."""
    if not root.is_relative_to(installation.settings.dags_folder):
        raise TradewindError(f"Only DAGs in {installation.settings.dags_folder} are stored, and {root} is outside it.")
    folder = DagFolder(installation.settings, installation.store)
    changed, _, gone = folder.survey(timedelta(0))
    paths = [path for path in sorted({*changed, *folder.files}.difference(gone)) if Path(path).is_relative_to(root)]
    parsed = parse_files(folder, paths)
    _record(installation, folder, parsed, [path for path in gone if Path(path).is_relative_to(root)])
    return parsed


def time_files(installation: Installation, root: Path) -> list[tuple[timedelta, ParsedFile]]:
    """Parse the files under `root` one at a time, recording nothing. The slowest comes first."""
    from tradewind.scheduler.parents import Parents

    folder = DagFolder(installation.settings, installation.store)
    paths = python_files(root, installation.settings, installation.airflow.dialect)

    async def time_all() -> list[tuple[timedelta, ParsedFile]]:
        parents, timed = Parents(folder.settings), []
        try:
            # So that the first file is not charged with the start of the warm parent.
            await folder.parse(os.devnull, parents)
            for path in folder.that_may_hold_dags(paths):
                began = time.monotonic()
                parsed = await folder.parse(path, parents)
                timed.append((timedelta(seconds=time.monotonic() - began), parsed))
            return timed
        finally:
            parents.close()

    return sorted(asyncio.run(time_all()), key=lambda each: each[0], reverse=True)


def stored_file(installation: Installation, path: str) -> DagFile | None:
    with installation.store.read() as transaction:
        return next((file for file in transaction.dags.files() if file.path == path), None)


def parse_files(folder: DagFolder, paths: list[str]) -> list[ParsedFile]:
    from tradewind.scheduler.parents import Parents

    async def parse_all() -> list[ParsedFile]:
        parents = Parents(folder.settings)
        try:
            return await asyncio.gather(*(folder.parse(path, parents) for path in paths))
        finally:
            parents.close()

    return asyncio.run(parse_all()) if paths else []
