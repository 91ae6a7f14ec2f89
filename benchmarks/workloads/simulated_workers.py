"""A script that leads a home until nothing is left to do, and prints the seconds taken and the tasks started."""

import json
import os
import time
import uuid
from datetime import UTC, datetime

from msgspec.structs import replace

from tradewind.config.settings import Settings
from tradewind.model.runs import Outcome, Result
from tradewind.scheduler.leader import Leader, Workers, policy_from
from tradewind.services.installation import Installation

# As if there were 16 workers of 16 processes each.
SLOTS = 256


class InstantWorkers:
    def __init__(self):
        self.starts = []

    def start(self, start):
        self.starts.append(start)

    def _do_nothing(self, *arguments, **options):
        pass

    offer = forget = adopt = watch = _do_nothing


def lead():
    settings, workers = Settings(os.environ), InstantWorkers()
    installation = Installation(settings, print)
    with installation.store.read() as transaction:
        term, _ = transaction.head.term_and_revision()
    policy = replace(policy_from(settings, installation.airflow), parallelism=SLOTS)
    leader = Leader(installation.store, term, Workers(*[workers] * 3), policy, SLOTS, lambda: uuid.uuid4().hex)
    started, steps, began = [], 0, time.perf_counter()
    while True:
        due_at = leader.step(lambda: datetime.now(UTC))
        steps, now = steps + 1, datetime.now(UTC)
        if not workers.starts and (due_at is None or due_at > now):
            return time.perf_counter() - began, started
        for start in workers.starts:
            started.append((steps, start.run.run_id, start.instance.task_id))
            leader.attempt_ended(start.attempt_id, Outcome(result=Result.SUCCESS, started_at=now, ended_at=now))
        workers.starts.clear()


if __name__ == "__main__":
    print(json.dumps(lead()))
