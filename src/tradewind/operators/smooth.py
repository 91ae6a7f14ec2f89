"""Airflow's joke, which files use as a task that does next to nothing."""

from tradewind.authoring.base_operator import BaseOperator
from tradewind.authoring.context import Context


class SmoothOperator(BaseOperator):
    ui_color = "#e8f7e4"
    yt_link = "https://www.youtube.com/watch?v=4TYv2PhG89A"

    def execute(self, context: Context) -> None:
        self.log.info("A song to go with this task: %s", self.yt_link)
