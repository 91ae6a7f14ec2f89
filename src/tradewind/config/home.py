"""The folders of an installation."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from tradewind.model.errors import ConfigError

# sun_path holds 104 bytes on macOS and 108 on Linux.
_MAX_SOCKET_PATH_BYTES = 100


@lru_cache
def _within(folder: Path, name: str) -> Path:
    """Kept, since joining paths is dear in a process that has just been forked."""
    return folder / name


class Home(Struct, frozen=True):
    # Holds `dags/` and `plugins/`.
    root: Path
    # Holds all that Tradewind writes. Beside Airflow it is a subfolder, so that going back is free.
    state: Path

    @classmethod
    def locate(cls, environ: Mapping[str, str]) -> "Home":
        ours, airflows = environ.get("TRADEWIND_HOME"), environ.get("AIRFLOW_HOME")
        root = Path(os.path.abspath(os.path.expanduser(ours or airflows or "~/tradewind")))
        apart, whole = cls(root, root / "tradewind"), cls(root, root)
        # A home that was used before keeps its layout whichever variable names it: two stores would run all twice.
        for home in (apart, whole):
            if home.attempts.is_dir():
                return home
        holds_airflow = (root / "airflow.cfg").exists() or (root / "airflow.db").exists()
        return apart if holds_airflow or (airflows and not ours) else whole

    def create(self) -> None:
        try:
            for private in (self.attempts, self.run, self.callbacks, self.bytecode):
                private.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"Cannot write to the home {self.state}: {error.strerror}. Set TRADEWIND_HOME to a folder you own."
            ) from error
        # A folder that is there keeps its mode, so its owner can let a log collector in.
        with contextlib.suppress(OSError):
            self.logs.mkdir(mode=0o700)

    @property
    def attempts(self) -> Path:
        return _within(self.state, "attempts")

    @property
    def bytecode(self) -> Path:
        return _within(self.state, "bytecode")

    @property
    def callbacks(self) -> Path:
        return self.run / "callbacks"

    @property
    def logs(self) -> Path:
        return _within(self.state, "logs")

    @property
    def run(self) -> Path:
        return _within(self.state, "run")

    @property
    def settings_file(self) -> Path:
        beside_dags = self.root / "tradewind.cfg"
        own = self.state / "tradewind.cfg"
        return beside_dags if beside_dags.exists() and not own.exists() else own

    def socket_path(self) -> Path:
        """Where the leader listens. Only the owner of the home can reach it."""
        path = self.run.resolve() / "leader.sock"
        if len(os.fsencode(path)) <= _MAX_SOCKET_PATH_BYTES:
            return path
        # Not $TMPDIR, which differs between a service and a shell.
        folder = Path(f"/tmp/tradewind-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise ConfigError(f"{folder} is open to other users. Remove it, or move the home to a shorter path.")
        return folder / f"{hashlib.blake2b(os.fsencode(path), digest_size=12).hexdigest()}.sock"
