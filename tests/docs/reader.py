"""Someone who follows a page of the manual word for word, in a shell, with an empty home folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.blocks import blocks_of
from tests.docs.exceptions import is_only_parsed
from tests.support.home import Home
from tests.support.web import served_address

# Any other could reach outside the test's folder, and so belongs among the exceptions or the stand-ins.
HARMLESS = {"tradewind", "curl", "export", "find", "mkdir", "touch"}
DAGS = Path(__file__).with_name("dags")


class Reader:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.home = Home(folder / "tradewind")
        self.home.dags.rmdir()
        del self.home.env["TRADEWIND_HOME"]
        self._programs = folder / "bin"
        self._programs.mkdir()
        path = os.pathsep.join([str(self._programs), str(Path(sys.executable).parent), os.environ["PATH"]])
        self.home.env |= {"HOME": str(folder), "PATH": path, "no_proxy": "*"}
        # What the reader has to put in the place of the page's words.
        self.own_words = {}
        # What is typed at a prompt.
        self.answer = ""
        self._left = [block for block in blocks_of(page) if block.is_code and not is_only_parsed(block)]

    def has(self, *paths):
        """DAG files that the page speaks of and does not show."""
        self.home.dags.mkdir(exist_ok=True)
        self.home.copy(*(DAGS / path for path in paths))

    def stand_in(self, program, script):
        (self._programs / program).write_text(f"#!/bin/sh\n{script}\n")
        (self._programs / program).chmod(0o755)

    def take(self, start):
        """A block that the test runs in a way of its own."""
        [block] = [block for block in self._left if block.text.startswith(start)]
        self._left.remove(block)
        return block

    def follow(self, *, until=None, failing=()):
        """Goes on to the block that begins with `until`, or to the end. Commands that begin as `failing` exit 1."""
        has_saved = False
        while self._left and not (until and self._left[0].text.startswith(until)):
            block = self._left.pop(0)
            if block.language == "python":
                has_saved = self._save(block)
            for command in block.commands:
                self._type(command, exits=int(command.text.startswith(failing)))
        if has_saved:
            self.home.set(core__dag_discovery_safe_mode=False)
            self.home.run("dags", "list-import-errors")

    @property
    def unread(self):
        return [block.text for block in self._left]

    def _save(self, block):
        """Where its first line says, or else in the DAG folder."""
        named = re.match(r"# ~/(\S+)\n", block.text)
        path = self.folder / named[1] if named else self.home.dags / f"block_{len(self._left)}.py"
        return path.write_text(block.text)

    def _type(self, command, exits):
        program, text = command.words[0], command.text
        assert program in HARMLESS or (self._programs / program).exists(), f"{text}: list its block in exceptions.py"
        for theirs, ours in self.own_words.items():
            text = re.sub(rf"\b{re.escape(theirs)}\b", ours, text)
        if command.words[:2] == ["tradewind", "standalone"]:
            return self.serve(text)
        if program == "curl":
            self._check_curl(text)
        # A variable lasts to the next command, as it would in one shell.
        assigned = re.match(r"(?:export )?(\w+)=", text) if program != "tradewind" else None
        script = f'{text}\nprintf %s "${assigned[1]}"' if assigned else text
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", f'curl() {{ command curl --fail "$@"; }}\n{script}'],
            env=self.home.env,
            cwd=self.home.root,
            input=self.answer,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == exits, f"{text}\n{done.stdout}"
        if assigned:
            self.home.env[assigned[1]] = done.stdout
        return _check_output(command, done.stdout)

    def _check_curl(self, text):
        assert self.own_words["localhost:8080"] in text
        if not shutil.which("curl") or not shutil.which("jq"):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs curl and jq")

    def serve(self, text):
        """Leaves it running, on a free port."""
        output = self.home.out / "server.log"
        with output.open("wb") as file:
            words = ["bash", "-c", re.sub(r"PORT=\d+", "PORT=0", text)]
            process = subprocess.Popen(words, env=self.home.env, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        process.output = output
        self.url = served_address(self.home.keep(process))
        self.own_words["localhost:8080"] = self.url.removeprefix("http://")


def _check_output(command, output):
    """The page may leave lines out, and has … for what differs from one time or machine to the next."""
    lines = iter(output.splitlines())
    for shown in command.shown:
        pattern = ".*".join(map(re.escape, shown.split("…")))
        assert any(re.fullmatch(pattern, line) for line in lines), (
            f"{command.text}\ndid not print\n{shown}\nin\n{output}"
        )
