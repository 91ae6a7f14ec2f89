"""Whole objects in a shared folder or at a URL, through fsspec."""

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from tradewind.config.logs import RemoteLogs
from tradewind.config.sensitive import STARS
from tradewind.config.settings import Settings
from tradewind.model.errors import LogStorageError, TradewindError
from tradewind.store.logs.login import S3_SCHEMES, options_for
from tradewind.store.store import Store

# These show an object only once all of it is there. Elsewhere a draft is renamed.
_OBJECT_STORES = (*S3_SCHEMES, "gs", "gcs", "az", "abfs", "abfss")


class Storage:
    def __init__(self, remote: RemoteLogs, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._conn_id = settings, store, remote.conn_id
        scheme, is_url, _ = remote.address.partition("://")
        self._scheme = scheme if is_url else "file"
        self._address = remote.address if is_url else str(settings.home.root / os.path.expanduser(remote.address))
        # Without a login or a query, either of which may hold a secret.
        self.shown = re.sub(r"(?<=://).*@", "", self._address).partition("?")[0]
        self._secrets = re.findall(r"://[^:/]*:(.+)@", self._address)
        self._opened: tuple[Any, str] | None = None

    def _open(self) -> tuple[Any, str]:
        import fsspec  # type: ignore[import-untyped]

        if self._scheme not in fsspec.available_protocols():
            raise TradewindError(f"fsspec knows no {self._scheme}://")
        try:
            fsspec.get_filesystem_class(self._scheme)
        except ImportError as error:
            advice = "Install Tradewind with its `s3` extra" if self._scheme in S3_SCHEMES else str(error)
            raise TradewindError(advice) from None
        options, secrets = options_for(self._scheme, self._conn_id, self._settings, self._store)
        self._secrets = list({*self._secrets, *secrets})
        files, root = fsspec.url_to_fs(self._address, **options, use_listings_cache=False, skip_instance_cache=True)
        if self._scheme in S3_SCHEMES:
            # Whoever writes tries again anyway, and a reader is better told than kept waiting.
            files.retries = 2
        return files, root.rstrip("/")

    @contextlib.contextmanager
    def _reaching(self, path: str, *, may_be_missing: bool = True) -> Iterator[tuple[Any, str]]:
        try:
            files, root = self._opened = self._opened or self._open()
            yield files, f"{root}/{path}"
        # Each file system has errors of its own.
        except Exception as error:
            if may_be_missing and self._opened and isinstance(error, FileNotFoundError):
                raise
            # The connection may be put right meanwhile.
            self._opened = None
            # Less the address of the request, which would make each complaint of one outage differ.
            cause = re.sub(r':? "?https?://\S+', "", " ".join(str(error).split())) or type(error).__name__
            for secret in self._secrets:
                cause = cause.replace(secret, STARS)
            raise LogStorageError(
                f"The log storage {self.shown} cannot be used: {cause.rstrip('.')}. Check that it is up, and "
                "[logging] remote_base_log_folder and remote_log_conn_id."
            ) from None

    def names_in(self, folder: str) -> list[str]:
        try:
            with self._reaching(folder) as (files, place):
                return [each.rpartition("/")[2] for each in files.ls(place, detail=False)]
        except FileNotFoundError:
            return []

    def read(self, path: str, start: int | None = None, end: int | None = None) -> bytes:
        with self._reaching(path) as (files, place):
            data: bytes = files.cat_file(place, start=start, end=end)
            return data

    def write(self, path: str, data: bytes) -> None:
        with self._reaching(path, may_be_missing=False) as (files, place):
            if self._scheme in _OBJECT_STORES:
                files.pipe_file(place, data)
            else:
                folder = place.rpartition("/")[0]
                files.makedirs(folder, exist_ok=True)
                draft = f"{folder}/.{uuid.uuid4().hex}"
                try:
                    files.pipe_file(draft, data)
                    files.mv(draft, place)
                except OSError:
                    with contextlib.suppress(OSError):
                        files.rm_file(draft)
                    raise

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError), self._reaching(path) as (files, place):
            files.rm_file(place)

    def remove_under(self, folder: str, is_meant: Callable[[str], bool]) -> None:
        """One by one, as fsspec's `rm` would take a `*` in a run's id for a pattern."""
        with contextlib.suppress(FileNotFoundError), self._reaching(folder) as (files, place):
            for path in filter(is_meant, files.find(place)):
                with contextlib.suppress(FileNotFoundError):
                    files.rm_file(path)
            if self._scheme not in _OBJECT_STORES:
                for path in sorted(files.find(place, withdirs=True), reverse=True):
                    # Only an empty folder goes.
                    with contextlib.suppress(OSError):
                        files.rmdir(path)
