"""Jobs that run users' code for the sake of one reply."""

import faulthandler
import os

from tradewind.authoring.runtime import use_runtime
from tradewind.config.settings import Settings
from tradewind.worker import logs, plugin_report, rendering, timetables
from tradewind.worker.alarms import longest_consultation_seconds
from tradewind.worker.link import Link
from tradewind.worker.messages import PluginsJob, PluginsListed, RenderJob, TimetableAnswered, TimetableJob


def reply_to(job: TimetableJob | PluginsJob | RenderJob, link: Link, settings: Settings) -> None:
    logs.redirect_output(os.open(os.devnull, os.O_WRONLY))
    # This works where no exception can be raised, and if whoever asked has died meanwhile.
    faulthandler.dump_traceback_later(longest_consultation_seconds(settings), exit=True, file=2)
    use_runtime(link)
    if isinstance(job, TimetableJob):
        link.tell(TimetableAnswered(timetables.answer(job.question, settings)))
    elif isinstance(job, RenderJob):
        link.tell(rendering.render(job.task, link))
    else:
        link.tell(PluginsListed(plugin_report.survey(settings)))
