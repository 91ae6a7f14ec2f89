"""Keeps things that have a name, such as variables, in step with Airflow's until someone changes them here."""

from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

from tradewind.config.keys import Cipher
from tradewind.migrate.airflow.job import Job, digest_of
from tradewind.model.errors import ConfigError, TradewindError
from tradewind.model.imports import ImportMark
from tradewind.services.cleaning import in_batches
from tradewind.store.transaction import Transaction

T = TypeVar("T")

_PER_COMMIT = 50


class Shelf(NamedTuple, Generic[T]):
    """Where things of one kind are kept."""

    kind: str
    get: Callable[[Transaction, str], T | None]
    put: Callable[[Transaction, T], None]
    # Given where what Airflow no longer has must not stay here.
    remove: Callable[[Transaction, T], None] | None = None


class Keeper(Generic[T]):
    def __init__(self, job: Job, shelf: Shelf[T]) -> None:
        self._job, self._shelf, self._what = job, shelf, f"{shelf.kind}s"
        # Digests are sealed, as that of a short password would give it away.
        self._cipher = Cipher(job.installation.settings)

    def bring(self, theirs: Mapping[str, T]) -> set[str]:
        """Gives the names that something else has here, which no import wrote."""
        if theirs and not self._job.is_dry:
            self._cipher.ready()
        foreign = set()
        for names in in_batches(sorted(theirs), _PER_COMMIT):
            with self._job.step() as transaction:
                marks = transaction.imports.marks(self._shelf.kind, names=names)
                foreign |= {name for name in names if not self._bring(transaction, name, theirs[name], marks.get(name))}
        self._remove_all_but(theirs)
        return foreign

    def _bring(self, transaction: Transaction, name: str, thing: T, mark: ImportMark | None) -> bool:
        report, ours = self._job.report, self._shelf.get(transaction, name)
        if mark and self._holds(mark.source, thing):
            report.unchanged[self._what] += 1
        elif ours == thing:
            report.unchanged[self._what] += 1
            self._mark(transaction, name, thing)
        elif mark and not self._holds(mark.written, ours):
            report.leave(self._what, "changed or deleted here since an earlier import", name)
        elif ours and not mark:
            report.leave(self._what, "Tradewind has its own of that name", name)
            return False
        else:
            try:
                if not self._job.is_dry:
                    self._shelf.put(transaction, thing)
            except TradewindError as error:
                if type(error) is not TradewindError:
                    raise
                report.leave(self._what, str(error), name)
                return False
            report.brought[self._what] += 1
            self._mark(transaction, name, thing)
        return True

    def _mark(self, transaction: Transaction, name: str, thing: T) -> None:
        if not self._job.is_dry:
            source, written = (
                self._cipher.seal(digest_of(each)) for each in (thing, self._shelf.get(transaction, name))
            )
            mark = ImportMark(kind=self._shelf.kind, name=name, source=source, written=written)
            transaction.imports.save_marks([mark])

    def _holds(self, sealed: str, thing: T | None) -> bool:
        return _holds(self._cipher, sealed, thing)

    def _remove_all_but(self, theirs: Mapping[str, T]) -> None:
        if self._shelf.remove is None:
            return
        with self._job.step() as transaction:
            imports = transaction.imports
            for name, mark in imports.marks(self._shelf.kind).items():
                if name in theirs or (ours := self._shelf.get(transaction, name)) is None:
                    continue
                if not self._holds(mark.written, ours):
                    self._job.report.warnings.append(
                        f"The {self._shelf.kind} {name} is gone from Airflow, and stays as it was changed here."
                    )
                    continue
                self._job.report.warnings.append(
                    f"The {self._shelf.kind} {name} is gone from Airflow, and so from here."
                )
                if not self._job.is_dry:
                    self._shelf.remove(transaction, ours)
                    imports.forget_marks([mark])


def changed_here(cipher: Cipher, marks: Mapping[str, ImportMark], ours: Mapping[str, object]) -> list[str]:
    return [name for name, thing in ours.items() if name not in marks or not _holds(cipher, marks[name].written, thing)]


def _holds(cipher: Cipher, sealed: str, thing: object) -> bool:
    try:
        return cipher.unseal(sealed) == digest_of(thing)
    except ConfigError:
        return False
