"""DAG files inside a zip. Such a file is named by the zip's path and its own, as in `dags/etl.zip/daily.py`."""

import os
import zipfile
import zlib
from contextlib import closing

SUFFIX = ".zip"
_MAX_SOURCE_BYTES = 64 << 20


def archive_of(path: str) -> str | None:
    """The zip that holds this file, if one does."""
    archive, found, _ = path.rpartition(SUFFIX + os.sep)
    return archive + SUFFIX if found and os.path.isfile(archive + SUFFIX) else None


def modules_in(archive: str) -> list[str]:
    """The Python files at its top, which is where Airflow looks. Nothing, for a file that is no zip."""
    names = {entry.filename for entry in entries_of(archive)}
    return [
        os.path.join(archive, name)
        for name in sorted(names)
        if name.endswith(".py") and "/" not in name and not name.startswith(".") and name.isprintable()
    ]


def entries_of(archive: str) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(archive) as opened:
            return opened.infolist()
    except (OSError, zipfile.BadZipFile):
        return []


class SourceReader:
    """For files that may be in a zip. The last zip stays open, since opening one reads all of its index."""

    def __init__(self) -> None:
        self._opened: zipfile.ZipFile | None = None

    def read(self, path: str) -> bytes:
        archive = archive_of(path)
        if archive is None:
            with open(path, "rb", buffering=0) as file:
                return file.read()
        try:
            if self._opened is None or self._opened.filename != archive:
                self.close()
                self._opened = zipfile.ZipFile(archive)
            entry = self._opened.getinfo(os.path.relpath(path, archive))
            if entry.file_size > _MAX_SOURCE_BYTES:
                raise OSError(f"{path} is larger than {_MAX_SOURCE_BYTES >> 20} MiB. Keep data out of DAG files.")
            return self._opened.read(entry)
        except (KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise OSError(f"Cannot read {path}: {error}") from None

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._opened = None


def read_source(path: str) -> bytes:
    with closing(SourceReader()) as reader:
        return reader.read(path)


def exists(path: str) -> bool:
    archive = archive_of(path)
    return path in modules_in(archive) if archive else os.path.exists(path)
