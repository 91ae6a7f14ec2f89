"""Hooks for a folder and for a package index."""

import os
from typing import Any
from urllib.parse import quote, urlsplit

from tradewind.authoring.connections import Connection
from tradewind.authoring.exceptions import AirflowNotFoundException
from tradewind.authoring.hooks import BaseHook


class FSHook(BaseHook):
    """A folder, which is the `path` in the connection's extra."""

    conn_name_attr = "fs_conn_id"
    default_conn_name = "fs_default"
    conn_type = "fs"
    hook_name = "File (path)"

    def __init__(self, fs_conn_id: str = default_conn_name, *, conn_id: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fs_conn_id = conn_id or fs_conn_id
        try:
            self.conn = self.get_connection(self.fs_conn_id)
        except AirflowNotFoundException:
            if self.fs_conn_id != FSHook.default_conn_name:
                raise
            # Airflow makes this one along with its database.
            self.conn = Connection(conn_id=self.fs_conn_id, conn_type="fs", extra='{"path": "/"}')
        self.basepath: str = self.conn.extra_dejson.get("path", "")

    def get_conn(self) -> None:
        """There is nothing to connect to."""

    def get_path(self) -> str:
        return self.basepath

    def test_connection(self) -> tuple[bool, str]:
        exists = os.path.exists(self.basepath)
        return exists, f"The path {self.basepath!r} {'exists' if exists else 'does not exist'}."


class PackageIndexHook(BaseHook):
    """An index of Python packages, whose URL is the connection's host."""

    conn_name_attr = "pi_conn_id"
    default_conn_name = "package_index_default"
    conn_type = "package_index"
    hook_name = "Package Index (Python)"

    def __init__(self, pi_conn_id: str = default_conn_name, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pi_conn_id = pi_conn_id

    def get_conn(self) -> str:
        return self.get_connection_url()

    def get_connection_url(self) -> str:
        """With the connection's login and password in it."""
        connection = self.get_connection(self.pi_conn_id)
        if not connection.host:
            raise ValueError(f"The connection {self.pi_conn_id!r} names no index. Set its host to the index's URL.")
        if not connection.login:
            return connection.host
        url = urlsplit(connection.host)
        credentials = ":".join(quote(each, safe="") for each in (connection.login, connection.password) if each)
        return url._replace(netloc=f"{credentials}@{url.netloc.rpartition('@')[2]}").geturl()
