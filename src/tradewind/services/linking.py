"""Making `airflow`, as a command and as an import, mean Tradewind in its Python environment, and undoing that."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path

from tradewind.model.errors import ConfigError, UsageError
from tradewind.scheduler.worker_environment import airflow_command

_MARK = "# Made by `tradewind link-airflow`, and removed by its --undo.\n"
# Python runs this at each start, so it imports nothing of ours. It must be harmless once Tradewind is uninstalled.
_FINDER = f"""{_MARK}import sys


class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name != "airflow":
            return None
        from importlib.util import find_spec

        if find_spec("tradewind") is None:
            return None
        import tradewind.as_airflow

        return next(filter(None, (each.find_spec(name, path) for each in sys.meta_path if each is not cls)))


sys.meta_path.insert(0, Finder)
"""


class Link:
    def __init__(self) -> None:
        self.command = Path(sysconfig.get_path("scripts"), "airflow")
        self.set_aside = self.command.with_name("airflow.before-tradewind")
        self._finder = Path(sysconfig.get_path("purelib"), "_tradewind_as_airflow.py")
        self._starter = self._finder.with_suffix(".pth")

    @property
    def has_foreign_command(self) -> bool:
        is_there = self.command.exists() or self.command.is_symlink()
        return is_there and not self._command_is_ours()

    def _command_is_ours(self) -> bool:
        return self.command.is_file() and _MARK.encode() in self.command.read_bytes()

    @property
    def would_hide_airflow(self) -> bool:
        # Providers alone make `airflow` a namespace package, which has no origin.
        spec = PathFinder.find_spec("airflow")
        return self.has_foreign_command or bool(spec and spec.origin and not self._starter.exists())

    def make(self) -> None:
        with self._writing():
            if self.has_foreign_command:
                self._set_command_aside()
            self.command.write_text(airflow_command(_MARK), encoding="utf-8")
            self.command.chmod(0o755)
            self._finder.write_text(_FINDER, encoding="utf-8")
            self._starter.write_text(f"import {self._finder.stem}\n", encoding="utf-8")

    def _set_command_aside(self) -> None:
        # pip writes the command anew whenever it upgrades Airflow.
        if self.set_aside.exists() and b"airflow.__main__" not in self.set_aside.read_bytes():
            raise UsageError(f"{self.set_aside} is in the way. Move it, and run this again.")
        self.command.replace(self.set_aside)

    def undo(self) -> bool:
        """False if there was no link."""
        was_linked = self._starter.exists() or self._command_is_ours()
        with self._writing():
            self._starter.unlink(missing_ok=True)
            self._finder.unlink(missing_ok=True)
            if not self.has_foreign_command:
                self.command.unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    self.set_aside.replace(self.command)
        return was_linked

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ConfigError(
                f"Cannot change {error.filename}: {error.strerror}. Run this as the user who installed Tradewind."
            ) from error
