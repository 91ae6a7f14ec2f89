"""What the sftp provider has dropped."""

import posixpath
from typing import Any


def _make_intermediate_dirs(sftp_client: Any, remote_directory: str) -> None:
    """Leaves the client in that folder, as callers count on."""
    if posixpath.isabs(remote_directory):
        sftp_client.chdir("/")
    for name in filter(None, remote_directory.split("/")):
        try:
            sftp_client.chdir(name)
        except OSError:
            sftp_client.mkdir(name)
            sftp_client.chdir(name)
