"""Takes the samples, one at a time. What fails is noted, and the rest goes on."""

import contextlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.contenders import Contender
from benchmarks.entrants import Entrants
from benchmarks.results import Figure, Results
from benchmarks.rows import Length, Row, Setup, Stage
from benchmarks.sizes import FOR_PEERS, FULL, ON_CELERY, TINY, Sizes

_OURS = ("tradewind", "floor")
_FLEETING_FACTOR = 5


class Plan(NamedTuple):
    rows: list[Row]
    contenders: list[str]
    rounds: int
    is_tiny: bool

    def heats(self) -> list[list[str]]:
        """A shared host changes its speed within minutes, so the floor takes turns with what is held against it."""
        ours = [key for key in _OURS if key in self.contenders]
        return [ours, *([key] for key in self.contenders if key not in _OURS)]

    def stages(self, heat: list[str]) -> dict[Stage, list[Row]]:
        stages: dict[Stage, list[Row]] = {}
        for row in self.rows:
            if any(row.measure_for(key) for key in heat):
                stages.setdefault(row.stage, []).append(row)
        return stages

    def sizes(self, key: str, stage: Stage) -> Sizes:
        if stage.setup is Setup.CELERY and not self.is_tiny:
            return ON_CELERY
        return TINY if self.is_tiny else FULL if key in _OURS else FOR_PEERS

    def rounds_of(self, key: str, row: Row) -> int:
        if key in _OURS and row.length is Length.FLEETING and not self.is_tiny:
            return _FLEETING_FACTOR * self.rounds
        return self.rounds if row.length is not Length.LONG and (key in _OURS or row.length is Length.SHORT) else 1


class Race:
    def __init__(self, plan: Plan, entrants: Entrants, results: Results, on_figure: Callable[[], None]) -> None:
        self._plan, self._entrants, self._results, self._on_figure = plan, entrants, results, on_figure
        self._began = time.monotonic()
        self._named: set[str] = set()

    def run(self) -> None:
        for heat in self._plan.heats():
            for stage, rows in self._plan.stages(heat).items():
                self._say(f"{' and '.join(heat)}: {', '.join(row.key for row in rows)}")
                self._run_stage(heat, stage, rows)

    def _run_stage(self, heat: list[str], stage: Stage, rows: list[Row]) -> None:
        with contextlib.ExitStack() as stack:
            # The home that a contender's samples share, or None where each has an empty one.
            homes: dict[str, Contender | None] = {}
            for key in heat:
                with self._noting_failure(key, rows):
                    home = self._make(key, stage) if stage.prepare and key != "floor" else None
                    if home:
                        stack.enter_context(
                            stage.prepare(home, [row.job for row in rows], self._plan.sizes(key, stage))
                        )
                    homes[key] = home
            for row in rows:
                self._run_row(row, {key: home for key, home in homes.items() if row.measure_for(key)})

    def _run_row(self, row: Row, homes: dict[str, Contender | None]) -> None:
        sizes = {key: self._plan.sizes(key, row.stage) for key in homes}
        figures = {key: Figure(sizes[key]._asdict()) for key in homes}
        for number in range(max((self._plan.rounds_of(key, row) for key in homes), default=0)):
            for key, figure in list(figures.items()):
                with self._noting_failure(key, [row]):
                    contender = homes[key] or self._make(key, row.stage)
                    figure.caveat = contender.caveat
                    figure.samples.append(row.measure_for(key)(contender, row.job, sizes[key], number))
                if len(figure.samples) <= number:
                    # Its failure is on record instead.
                    del figures[key]
        for key, figure in figures.items():
            each = f"  ({', '.join(map(row.unit.show, figure.samples))})" if len(figure.samples) > 1 else ""
            self._say(f"  {row.key}, {key}: {row.unit.show(statistics.median(figure.samples))}{each}")
            self._record(key, row, figure)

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
            self._say(f"  {', '.join(row.key for row in rows)}, {key}: FAILED. {failure}")
            for row in rows:
                self._record(key, row, Figure(self._plan.sizes(key, row.stage)._asdict(), failure=failure))

    def _record(self, key: str, row: Row, figure: Figure) -> None:
        self._results.figures.setdefault(row.key, {})[key] = figure
        self._on_figure()

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
        print(f"{minutes:2}:{seconds:02} {text}", file=sys.stderr, flush=True)
