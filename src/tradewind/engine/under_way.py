"""The live attempts and deferrals of all DAGs, by id, and the slots that they hold."""

from tradewind.engine.active_run import ActiveRun
from tradewind.engine.slots import Slots

# Keeps a transaction short when the runs are large. One run is never split, however many tasks it has.
_ROWS_PER_TURN = 500


class UnderWay:
    def __init__(self, parallelism: int) -> None:
        self.slots = Slots(parallelism)
        self.attempts: dict[str, ActiveRun] = {}
        self.deferrals: dict[str, ActiveRun] = {}
        # The deferrals that have begun or ended since this was last emptied.
        self.changed_deferrals: set[str] = set()
        # The runs and tasks that this turn has made or read.
        self.rows_taken_up = 0

    @property
    def is_turn_full(self) -> bool:
        return self.rows_taken_up >= _ROWS_PER_TURN

    def add_run(self, active: ActiveRun) -> None:
        self.rows_taken_up += 1 + sum(map(len, active.instances.by_task.values()))
        for attempt_id in active.live:
            self.add_attempt(attempt_id, active)
        self.follow_deferrals(active)

    def drop_run(self, active: ActiveRun) -> None:
        for attempt_id in active.live:
            self.drop_attempt(attempt_id)
        active.changed_deferrals.update(active.deferred)
        active.deferred.clear()
        self.follow_deferrals(active)
        self.slots.note_void(len(active.ready))

    def add_attempt(self, attempt_id: str, active: ActiveRun) -> None:
        self.attempts[attempt_id] = active
        self.slots.hold(attempt_id, active, active.live[attempt_id])

    def drop_attempt(self, attempt_id: str) -> None:
        del self.attempts[attempt_id]
        self.slots.release(attempt_id)

    def follow_deferrals(self, active: ActiveRun) -> None:
        for deferral_id in active.changed_deferrals:
            if self.deferrals.pop(deferral_id, None):
                self.slots.release(deferral_id)
            if instance := active.deferred.get(deferral_id):
                self.deferrals[deferral_id] = active
                self.slots.hold(deferral_id, active, instance)
        self.changed_deferrals |= active.changed_deferrals
        active.changed_deferrals.clear()
