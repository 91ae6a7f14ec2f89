"""A writer that is frozen or cut off loses its turn, and one that is only slow keeps it.

Each case takes over ten seconds of waiting, so a test runs its cases side by side.
"""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from sqlalchemy import make_url

from tests.support.home import wait_until
from tradewind.config.home import Home
from tradewind.model.dags import Pool
from tradewind.scheduler.leadership import LEASE, Leadership
from tradewind.store.backend import SILENCE_SECONDS
from tradewind.store.store import Store

WRITER = """
import os, pathlib, signal, sys
from tradewind.model.dags import Pool
from tradewind.store.database import StoreError
from tradewind.store.store import Store

url, folder, place = sys.argv[1:]
store = Store(url, pathlib.Path(folder))

def rows():
    yield from [["x" * 9999]] * 50
    os.kill(os.getpid(), signal.SIGSTOP)

try:
    with store.write() as transaction:
        transaction.pools.set(Pool("late", 1))
        driver = transaction.connection.connection.driver_connection
        if place == "between statements":
            os.kill(os.getpid(), signal.SIGSTOP)
        elif place == "in a batch":
            try:
                driver.cursor().executemany("UPDATE pool SET description = %s", rows())
            except driver.Error:
                pass
            transaction.pools.all(1)
        elif place == "awaiting answers":
            print("asking", flush=True)
            while True:
                transaction.connection.exec_driver_sql(f"SELECT {'pg_' * url.startswith('p')}sleep(0.5)")
except StoreError:
    print("refused")
    try:
        with store.read():
            print("connected again")
    except StoreError:
        print("unreachable")
"""


def start_writer(url, folder, place, prefix=()):
    command = [*prefix, sys.executable, "-c", WRITER, url, folder, place]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def pools_once_free(store):
    with store.write() as transaction:
        return [pool.name for pool in transaction.pools.all(1)]


def side_by_side(check, *cases):
    with ThreadPoolExecutor(len(cases)) as threads:
        list(threads.map(lambda case: check(*case), cases))


def test_a_frozen_writer_loses_its_turn_and_commits_nothing(blank_database, tmp_path):
    def check(store, url, place):
        writer = start_writer(url, tmp_path, place)
        try:
            wait_until(lambda: psutil.Process(writer.pid).status() == psutil.STATUS_STOPPED)
            assert pools_once_free(store) == ["default_pool"]
            writer.send_signal(signal.SIGCONT)
            assert writer.communicate()[0] == "refused\nconnected again\n"
            assert pools_once_free(store) == ["default_pool"]
        finally:
            writer.kill()
            store.close()

    places = [("postgresql", "between statements"), ("postgresql", "in a batch"), ("mysql", "between statements")]
    urls = [(blank_database(kind), place) for kind, place in places]
    side_by_side(check, *((Store(url, tmp_path), url, place) for url, place in urls))


def test_a_write_that_outlasts_the_lease_commits_and_the_leader_stays(blank_database, tmp_path):
    def check(url):
        homes = [Home(*[tmp_path / f"{url[0]}{number}"] * 2) for number in range(2)]
        for home in homes:
            home.create()
        with closing(Store(url, homes[0].run)) as store, ThreadPoolExecutor(1) as thread:
            leader, standby = (Leadership(store, home, is_scheduler=True) for home in homes)
            assert leader.try_to_lead() is None
            with store.write() as transaction:
                # The time that passes is the very thing under test.
                time.sleep(max(SILENCE_SECONDS, LEASE.total_seconds()) + 1)
                rival = thread.submit(standby.try_to_lead)
                time.sleep(1)
                transaction.pools.set(Pool("slow", 1))
            assert rival.result().term == leader.term
            leader.renew()
            assert pools_once_free(store) == ["default_pool", "slow"]
            leader.resign()
            assert standby.try_to_lead() is None
            standby.resign()

    side_by_side(check, [blank_database("postgresql")], [blank_database("mysql")])


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_the_pulse_never_disturbs_a_statement(kind, blank_database, tmp_path, monkeypatch):
    with closing(Store(blank_database(kind), tmp_path)) as store:
        monkeypatch.setattr("tradewind.store.server.KEEPALIVE_SECONDS", 0.0001)
        # A pulse of its own, as that of the migration may be asleep.
        store.database.backend._pulse.__init__()
        with store.write() as transaction:
            for number in range(300):
                assert transaction.connection.exec_driver_sql(f"SELECT {number}").scalar_one() == number


@pytest.fixture
def far_machine():
    """A network namespace. Gives its name, and our address on the cable to it, whose near end has the same name."""
    name, network = f"tw{os.getpid()}", f"198.18.{random.Random(os.getpid()).randrange(256)}"
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs iproute2, and the right to make a namespace")
    try:
        for command in (
            f"link add {name} type veth peer name far netns {name}",
            f"address add {network}.1/30 dev {name}",
            f"link set {name} up",
            f"-n {name} address add {network}.2/30 dev far",
            f"-n {name} link set far up",
        ):
            subprocess.run(["ip", *command.split()], check=True)
        yield name, f"{network}.1"
    finally:
        subprocess.run(["ip", "link", "delete", name])
        subprocess.run(["ip", "netns", "delete", name])


@contextlib.contextmanager
def relayed(url, address):
    """The URL by which the far machine reaches a server that listens only on loopback."""
    parsed, ends = make_url(url), []

    def carry(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection((parsed.host, parsed.port))
                ends.extend(pair)
                for direction in (pair, pair[::-1]):
                    threading.Thread(target=carry, args=direction, daemon=True).start()

    listener = socket.create_server((address, 0))
    threading.Thread(target=accept, daemon=True).start()
    try:
        yield parsed.set(host=address, port=listener.getsockname()[1]).render_as_string(hide_password=False)
    finally:
        for end in (listener, *ends):
            with end, contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_a_writer_that_is_cut_off_loses_its_turn_and_does_not_hang(blank_database, far_machine, tmp_path):
    name, address = far_machine
    urls = [blank_database("postgresql"), blank_database("mysql")]
    with contextlib.ExitStack() as stack:
        stores = [stack.enter_context(closing(Store(url, tmp_path))) for url in urls]
        writers = []
        for url in urls:
            far_url = stack.enter_context(relayed(url, address))
            writers.append(writer := start_writer(far_url, tmp_path, "awaiting answers", ["ip", "netns", "exec", name]))
            stack.callback(writer.kill)
        assert [writer.stdout.readline() for writer in writers] == ["asking\n"] * 2
        # Packets vanish, and nothing is sent back.
        subprocess.run(["ip", "address", "flush", "dev", name], check=True)
        assert [pools_once_free(store) for store in stores] == [["default_pool"]] * 2
        assert [writer.communicate()[0] for writer in writers] == ["refused\nunreachable\n"] * 2
