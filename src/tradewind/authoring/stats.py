"""Airflow's StatsD client as it is with metrics off: the calls work, and send nothing."""

import time
from typing import Self


class Timer:
    # In milliseconds.
    duration: float | None = None

    def start(self) -> Self:
        self._began = time.perf_counter()
        return self

    def stop(self, send: bool = True) -> None:
        self.duration = 1000 * (time.perf_counter() - self._began)

    __enter__ = start

    def __exit__(self, *exception: object) -> None:
        self.stop()


class Stats:
    @staticmethod
    def incr(*args: object, **kwargs: object) -> None:
        """There is nowhere to send it."""

    decr = gauge = timing = incr

    @staticmethod
    def timer(*args: object, **kwargs: object) -> Timer:
        return Timer()
