"""A worker process: it waits for one job, does it, and exits."""

import atexit
import multiprocessing.util  # noqa: F401  Its exit hook, which waits for a task's processes, is then cleared below.
import os
import signal
import socket
import sys
import traceback
from typing import NoReturn

from tradewind.airflow_names import hook
from tradewind.authoring import local_settings
from tradewind.authoring.modules import users_folders
from tradewind.authoring.time_limits import set_handler, unblock
from tradewind.config.logs import remote_logs
from tradewind.config.settings import Settings, current_settings
from tradewind.worker import libraries, library_listings, logs, lossy_output, masked_output, user_code
from tradewind.worker.attempt import run_attempt
from tradewind.worker.callback import run_callback_job
from tradewind.worker.link import Link, job_decoder, leaders_address
from tradewind.worker.messages import (
    CallbackJob,
    HostJob,
    Job,
    ParseJob,
    PluginsJob,
    RenderJob,
    TaskJob,
    TimetableJob,
)
from tradewind.worker.parsing import parse
from tradewind.worker.rehearsal import rehearse, rehearse_every_part


def warm_up() -> None:
    """All that is the same for every job."""
    lossy_output.install()
    logs.configure_logging(current_settings().logging_level)
    masked_output.prepare()
    hook.install()
    hook.preload()
    library_listings.install()
    # A shell starts a background job with these ignored, and that would be handed down to every task.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _look_up_places(current_settings())


def _look_up_places(settings: Settings) -> list[object]:
    """Each of these is kept once it is known."""
    home = settings.home
    folders = [str(folder) for folder in (home.attempts, home.bytecode, home.logs)]
    return [
        *folders,
        remote_logs(settings),
        users_folders(settings),
        leaders_address(home),
        local_settings.is_installed(),
    ]


def _do(job: Job, link: Link, settings: Settings) -> None:
    match job:
        case ParseJob():
            parse(job, link, settings)
        case TaskJob():
            run_attempt(job, link, settings)
        case CallbackJob():
            logs.after_redirect.append(masked_output.start_on_first_secret)
            run_callback_job(job, link, settings)
        case TimetableJob() | PluginsJob() | RenderJob():
            # Imported here, as they are rare.
            from tradewind.worker.consultations import reply_to

            reply_to(job, link, settings)
        case HostJob():
            # Imported here, as asyncio would make every fork dearer.
            from tradewind.worker.trigger_host import host_triggers

            host_triggers(link, settings)


def serve(descriptor: int) -> NoReturn:
    try:
        os.setsid()
        os.set_inheritable(descriptor, False)
        set_handler(signal.SIGCHLD, signal.SIG_DFL)
        unblock(signal.SIGINT)
        atexit._clear()
        libraries.reseed()
        settings = current_settings()
        link = Link(socket.socket(fileno=descriptor), settings.home)
        if not link.has_job_begun():
            rehearse()
        user_code.open_users_folders(settings)
        if line := link.read_job():
            _do(job_decoder.decode(line), link, settings)
            masked_output.catch_up()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    # Not sys.exit: a thread that users' code left running must not keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    warm_up()
    rehearse_every_part()
    serve(int(sys.argv[1]))
