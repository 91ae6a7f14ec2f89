"""Takes the samples, one contender at a time. What fails is noted, and the rest goes on."""

import contextlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.contenders import Contender
from benchmarks.entrants import Entrants
from benchmarks.results import Figure, Results
from benchmarks.rows import Row, Setup, Stage
from benchmarks.sizes import FOR_PEERS, FULL, ON_CELERY, TINY, Sizes

_OURS = ("tradewind", "floor")


class Plan(NamedTuple):
    rows: list[Row]
    contenders: list[str]
    rounds: int
    is_tiny: bool

    def stages(self, key: str) -> dict[Stage, list[Row]]:
        stages: dict[Stage, list[Row]] = {}
        for row in self.rows:
            if key == "floor" and row.floor:
                stages.setdefault(Stage(row.stage.setup), []).append(row)
            elif key == "tradewind" or key in row.required:
                stages.setdefault(row.stage, []).append(row)
        return stages

    def sizes(self, key: str, stage: Stage) -> Sizes:
        if stage.setup is Setup.CELERY and not self.is_tiny:
            return ON_CELERY
        return TINY if self.is_tiny else FULL if key in _OURS else FOR_PEERS

    def rounds_of(self, key: str, row: Row) -> int:
        return self.rounds if not row.is_long and (key in _OURS or row.is_short) else 1


class Race:
    def __init__(self, plan: Plan, entrants: Entrants, results: Results, on_figure: Callable[[], None]) -> None:
        self._plan, self._entrants, self._results, self._on_figure = plan, entrants, results, on_figure
        self._began = time.monotonic()
        self._named: set[str] = set()

    def run(self) -> None:
        for key in self._plan.contenders:
            for stage, rows in self._plan.stages(key).items():
                self._say(f"{key}: {', '.join(row.key for row in rows)}")
                self._run_stage(key, stage, rows)

    def _run_stage(self, key: str, stage: Stage, rows: list[Row]) -> None:
        with contextlib.ExitStack() as stack, self._noting_failure(key, rows):
            shared = None
            if stage.prepare:
                shared = self._make(key, stage)
                stack.enter_context(stage.prepare(shared, [row.job for row in rows], self._plan.sizes(key, stage)))
            for row in rows:
                with self._noting_failure(key, [row]):
                    self._run_row(key, row, shared)

    def _run_row(self, key: str, row: Row, shared: Contender | None) -> None:
        sizes, measure = self._plan.sizes(key, row.stage), row.floor if key == "floor" else row.measure
        samples = []
        for number in range(self._plan.rounds_of(key, row)):
            contender = shared or self._make(key, row.stage)
            samples.append(measure(contender, row.job, sizes, number))
        each = f"  ({', '.join(map(row.unit.show, samples))})" if len(samples) > 1 else ""
        self._say(f"  {row.key}: {row.unit.show(statistics.median(samples))}{each}")
        self._record(key, row, Figure(sizes._asdict(), samples, contender.caveat))

    def _make(self, key: str, stage: Stage) -> Contender:
        contender = self._entrants.make(key, stage.setup)
        if key not in self._named:
            # In a home of its own, so that the one to be measured stays empty.
            version = self._entrants.make(key, stage.setup).version()
            self._results.names[key] = f"{contender.name} {version}".strip()
            self._named.add(key)
        return contender

    @contextlib.contextmanager
    def _noting_failure(self, key: str, rows: list[Row]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
            self._say(f"  {', '.join(row.key for row in rows)} FAILED. {failure}")
            for row in rows:
                self._record(key, row, Figure(self._plan.sizes(key, row.stage)._asdict(), failure=failure))

    def _record(self, key: str, row: Row, figure: Figure) -> None:
        self._results.figures.setdefault(row.key, {})[key] = figure
        self._on_figure()

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
        print(f"{minutes:2}:{seconds:02} {text}", file=sys.stderr, flush=True)
