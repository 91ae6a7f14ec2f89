"""Machines made of Linux namespaces: each has its own network, name, process ids and boot clock.

The trial itself runs in such namespaces (`ISOLATED`), which have no link to the outside. None has a name or a mount, so
the kernel removes them all with the trial's first process, however that ends.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import psutil

from tests.support.home import TRADEWIND, is_alive, wait_until

_UNSHARE = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
# The shell is process 1, and reaps orphans. PostgreSQL's shared memory is to go with the namespaces too.
_FIRST_PROCESS = ["sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && "$@"; exit $?', "sh"]
ISOLATED = ["setpriv", "--pdeathsig", "KILL", *_UNSHARE, "--ipc", *_FIRST_PROCESS]
HUB = "10.0.0.1"


def what_is_lacking():
    """None if such machines can be made here."""
    if missing := [name for name in ("setpriv", "unshare", "nsenter", "setsid", "ip") if not shutil.which(name)]:
        return f"the programs {', '.join(missing)} (of util-linux and iproute2)"
    links = "ip link add name hub type bridge && ip link add name near type veth peer name far"
    tried = subprocess.run([*ISOLATED, "unshare", "--time", "sh", "-c", links], capture_output=True, text=True)
    return f"the right to make namespaces ({tried.stderr.strip()})" if tried.returncode else None


def _ip(*commands, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def make_hub():
    """The bridge that all hosts are plugged into. The servers listen on it."""
    if any(link.isup for link in psutil.net_if_stats().values()):
        raise RuntimeError("The trial must have a network namespace of its own.")
    _ip(
        "link set lo up",
        # With no address of its own it would take that of a host, and lose it with the host.
        "link add name hub address 02:00:00:00:00:01 type bridge",
        f"address add {HUB}/24 dev hub",
        "link set hub up",
    )


def clock():
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def signal_each(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Host:
    """It runs one service of Tradewind's, in a home that outlasts its reboots."""

    def __init__(self, name, number, home, *words):
        self.name, self.address, self.home = name, f"10.0.0.{number}", home
        self.log = home.root.parent / f"{name}.log"
        self._number, self._words = number, [str(word) for word in words]

    def boot(self):
        self._booted = int(clock())
        command = [*_UNSHARE, "--time", f"--boottime=-{self._booted}", "sh", "-c", "echo up; sleep infinity; exit"]
        self._unshare = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        said = self._unshare.stdout.readline()
        assert said == b"up\n", said
        [self._init] = self._unshare.children()
        [self._idler] = wait_until(self._init.children)
        far_end = f"name eth0 address 02:00:00:00:00:{self._number:02x} netns {self._init.pid}"
        _ip(f"link add name {self.name} type veth peer {far_end}", f"link set {self.name} master hub up")
        _ip("link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up", inside=self._inside)
        subprocess.run([*self._inside, "hostname", self.name], check=True)
        self.start()

    @property
    def _inside(self):
        return ["nsenter", f"--target={self._init.pid}", "--net", "--uts", "--pid", "--mount", "--time"]

    def start(self):
        """The service. Its parent exits, which makes it a child of the host's process 1."""
        earlier = set(self._init.children())
        with self.log.open("ab") as log:
            subprocess.run(
                [*self._inside, "setsid", "--fork", TRADEWIND, *self._words],
                env=self.home.env | {"BOOTED": str(self._booted)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=True,
            )
        self.service = wait_until(lambda: next(filter(_is_service, set(self._init.children()) - earlier), None))

    @property
    def is_serving(self):
        return is_alive(self.service.pid)

    def processes(self):
        """All that Tradewind has started here."""
        return [each for each in self._init.children(recursive=True) if each != self._idler and is_alive(each.pid)]

    def kill_service(self):
        self.service.kill()
        wait_until(lambda: not self.is_serving)

    def power_off(self):
        """The cable goes first, so that nobody is told of the connections that die."""
        _ip(f"link delete {self.name}")
        self._init.kill()
        self._unshare.communicate()

    def freeze(self):
        """Gives the processes. Its clocks go on."""
        stopped = set()
        while fresh := set(self.processes()) - stopped:
            signal_each(fresh, signal.SIGSTOP)
            stopped |= fresh
        return stopped

    def set_link(self, state):
        _ip(f"link set {self.name} {state}")


def _is_service(process):
    with contextlib.suppress(psutil.Error, OSError):
        return TRADEWIND in process.cmdline() and os.getsid(process.pid) == process.pid
    return False
