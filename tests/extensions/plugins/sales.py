import asyncio

from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.triggers.base import BaseTrigger, TriggerEvent


class NoSundays(CronDataIntervalTimetable):
    def _get_next(self, current):
        tick = super()._get_next(current)
        return super()._get_next(tick) if tick.weekday() == 6 else tick

    def _get_prev(self, current):
        tick = super()._get_prev(current)
        return super()._get_prev(tick) if tick.weekday() == 6 else tick


class Echo(BaseTrigger):
    def __init__(self, word):
        super().__init__()
        self.word = word

    def serialize(self):
        return "sales.Echo", {"word": self.word}

    async def run(self):
        await asyncio.sleep(0)
        yield TriggerEvent(self.word)


def shout(word):
    return word.upper()


class Sales(AirflowPlugin):
    name = "sales"
    macros = [shout]
    timetables = [NoSundays]
