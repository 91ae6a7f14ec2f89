"""What all parts of one import share."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from tradewind.migrate.airflow.origin import Origin
from tradewind.migrate.airflow.report import Report
from tradewind.services.cleaning import short_write
from tradewind.services.installation import Installation
from tradewind.store.transaction import Transaction


@dataclass
class Job:
    installation: Installation
    origin: Origin
    report: Report

    @property
    def is_dry(self) -> bool:
        return self.report.dry_run

    @contextmanager
    def step(self) -> Iterator[Transaction]:
        """A write that leaves room for a scheduler's. In a dry run it is a read, and the caller writes nothing."""
        with self.installation.store.read() if self.is_dry else short_write(self.installation) as transaction:
            yield transaction


def digest_of(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value, order="deterministic", enc_hook=str), digest_size=16).hexdigest()
