"""What the tasks wrote. Each appends lines of these words to one file:

    EVENT BOOTED UPTIME DAG DAY RUN TASK TRY ATTEMPT HOST PID [PULLED,...]

EVENT is start, tick, end or fail. BOOTED and UPTIME add up to a clock that all the machines share and that never goes
back. It counts hundredths of a second, and the order of the lines tells apart what it does not.
"""

from dataclasses import dataclass, field


@dataclass
class Attempt:
    id: str
    # DAG, logical day and name.
    task: tuple[str, str, str]
    run_id: str
    try_number: int
    host: str
    # Hundredths of a second, and the number of the line.
    first: tuple[int, int]
    last: tuple[int, int]
    starter_pids: list[int] = field(default_factory=list)
    pulled: list[str] = field(default_factory=list)
    # "end" or "fail", unless it was cut short.
    ending: str | None = None

    @property
    def seconds(self):
        return (self.last[0] - self.first[0]) / 100

    def __str__(self):
        times = f"from {self.first[0] / 100} to {self.last[0] / 100}"
        return f"{' '.join(self.task)} try {self.try_number} ({self.id} on {self.host} {times})"


class Records:
    def __init__(self):
        self.attempts = {}
        self._line_count = 0

    def add(self, line):
        event, booted, up, dag_id, day, run_id, name, try_number, attempt_id, host, pid, *pulled = line.split()
        self._line_count += 1
        moment = (round((int(booted) + float(up)) * 100), self._line_count)
        attempt = self.attempts.setdefault(
            attempt_id, Attempt(attempt_id, (dag_id, day, name), run_id, int(try_number), host, moment, moment)
        )
        attempt.first, attempt.last = min(attempt.first, moment), max(attempt.last, moment)
        if event == "start":
            attempt.starter_pids.append(int(pid))
            attempt.pulled = pulled[0].split(",") if pulled else []
        elif event != "tick":
            attempt.ending = event
        return attempt

    def by_task(self):
        """Each task's attempts, in the order of their starts."""
        found = {}
        for attempt in sorted(self.attempts.values(), key=lambda attempt: attempt.first):
            found.setdefault(attempt.task, []).append(attempt)
        return found
