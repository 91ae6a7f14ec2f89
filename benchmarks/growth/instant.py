"""The real leader and store, with workers that report success at once. It shows the leader's cost alone."""

import json
import os
import sys
import time
import uuid
from datetime import UTC, datetime

from benchmarks.growth.metered import meter_writes
from tradewind.config.settings import Settings
from tradewind.model.changes import StartAttempt
from tradewind.model.runs import Outcome, Result
from tradewind.scheduler.leader import Leader, Workers, policy_from
from tradewind.scheduler.leadership import Leadership
from tradewind.services.installation import Installation


class InstantWorkers:
    def __init__(self) -> None:
        self.started: list[StartAttempt] = []

    def start(self, start: StartAttempt) -> None:
        self.started.append(start)

    def _do_nothing(self, *_: object, **__: object) -> None:
        pass

    offer = stop = forget = adopt = watch = call_back = _do_nothing


def lead_until_idle(installation: Installation) -> None:
    settings, store, workers = installation.settings, installation.store, InstantWorkers()
    leadership = Leadership(store, settings.home, is_scheduler=True)
    leadership.try_to_lead()
    leader = Leader(
        store,
        leadership.term,
        Workers(workers, workers, workers),
        policy_from(settings, installation.airflow),
        settings.default_pool_slots,
        lambda: uuid.uuid4().hex,
    )
    while (due_at := leader.step(lambda: datetime.now(UTC))) or workers.started:
        if not workers.started and due_at > datetime.now(UTC):
            break
        while workers.started:
            leader.attempt_ended(workers.started.pop().attempt_id, Outcome(result=Result.SUCCESS))
    leadership.resign()


if __name__ == "__main__":
    meter_writes(sys.argv[1])
    opened = Installation(Settings(os.environ), print)
    wall, cpu = time.monotonic(), time.process_time()
    lead_until_idle(opened)
    print(json.dumps({"wall": time.monotonic() - wall, "cpu": time.process_time() - cpu}))
