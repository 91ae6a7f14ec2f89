"""Pinned packages that tests need beside the project's own, installed outside the source tree."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest


def installed(name, requirements):
    """The folder that holds exactly what the file lists. It is kept from one session to the next."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tradewind-tests"
    digest = hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]
    folder = cache / f"{name}-{sys.implementation.cache_tag}-{digest}" / "site-packages"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            done = subprocess.run([*install, "--target", draft, "-r", requirements], capture_output=True, text=True)
            if done.returncode:
                reason = f"The {name} cannot be installed: {done.stderr[-500:]}"
                (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
            try:
                draft.rename(folder)
            except OSError:
                assert folder.exists(), "another test process should have been first"
    return folder
