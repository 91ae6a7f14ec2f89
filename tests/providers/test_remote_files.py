import base64
import getpass
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.home import wait_until
from tests.support.services import free_port

SSHD = "/usr/sbin/sshd"


@pytest.fixture
def sshd(tmp_path, connect):
    if not os.path.exists(SSHD):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs openssh-server")
    if os.geteuid() == 0:
        # Its service makes this, where one runs.
        Path("/run/sshd").mkdir(exist_ok=True)
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    port = free_port()
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "StrictModes": "no",
        "PidFile": "none",
        "Subsystem": "sftp internal-sftp",
    }
    (tmp_path / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in options.items()))
    with subprocess.Popen([SSHD, "-D", "-e", "-f", tmp_path / "sshd_config"]) as server:

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_until(is_listening, "sshd")
            key = {"key_file": str(tmp_path / "user"), "look_for_keys": False, "no_host_key_check": True}
            connect("far", "sftp", host="127.0.0.1", port=port, login=getpass.getuser(), extra=key)
            yield
        finally:
            server.terminate()


def test_a_file_goes_to_a_real_server_and_comes_back_changed(site, schedule, sshd):
    (site.out / "near.txt").write_text("hello")
    xcoms = schedule("remote_files")
    assert (site.out / "back.txt").read_text() == (site.out / "far/2024-03-01/out.txt").read_text() == "HELLO"
    assert base64.b64decode(xcoms["shout"]["return_value"]) == b"HELLO"
    assert (site.out / "far/a/b").is_dir()
