"""Pinned packages that tests need beside the project's own, installed outside the source tree."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest


def _installer():
    if find_spec("uv"):
        return [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install", "--no-compile"]


def installed(name, requirements):
    """The folder that holds exactly what the file lists. It is kept from one session to the next."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tradewind-tests"
    digest = hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]
    folder = cache / f"{name}-{sys.implementation.cache_tag}-{digest}" / "site-packages"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch, "draft")
                command = [*_installer(), "--quiet", "--no-deps", "--target", draft, "-r", requirements]
                done = subprocess.run(command, capture_output=True, text=True)
                if done.returncode:
                    reason = f"The {name} cannot be installed: {done.stderr[-500:]}"
                    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
                draft.rename(folder)
    return folder
