"""Runs the deployment files' own commands and environments here, with their paths, hosts and ports moved."""

import configparser
import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
import yaml
from dockerfile_parse import DockerfileParser

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def need(*programs):
    if missing := [each for each in programs if not shutil.which(each)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{', '.join(missing)} is not installed")


class Image:
    """The Dockerfile's last stage."""

    def __init__(self):
        with (ROOT / "Dockerfile").open("rb") as file:
            parser = DockerfileParser(fileobj=file, parent_env={"PATH": "/usr/local/bin:/usr/bin:/bin"})
            self.steps = [(each["instruction"], each["value"]) for each in parser.structure]
            self.env = dict(parser.envs)
        self.last = dict(self.steps)
        self.entrypoint = json.loads(self.last["ENTRYPOINT"])

    def arguments_of(self, instruction):
        return [value for name, value in self.steps if name == instruction]


def compose_services(secrets):
    def value_of(found):
        name, operator, other = found.groups()
        return secrets[name] if operator == "?" else secrets.get(name, other)

    return yaml.safe_load(re.sub(r"\$\{(\w+):([?-])(.*?)\}", value_of, (DEPLOY / "compose.yaml").read_text()))[
        "services"
    ]


def unit(name):
    """Its [Service] section, with the Environment lines as one dict."""
    text = (DEPLOY / "systemd" / f"tradewind-{name}.service").read_text()
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.optionxform = str
    parser.read_string(text)
    return dict(parser["Service"]) | {"Environment": dict(re.findall(r"(?m)^Environment=(\w+)=(.*)", text))}


def install_in(folder):
    """A virtual environment that has this one's packages, in place of a `pip install` that takes a minute."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    script = Path(sys.executable).with_name("tradewind").read_text()
    (folder / "bin/tradewind").write_text(f"#!{folder}/bin/python\n{script.partition(chr(10))[2]}")
    (folder / "bin/tradewind").chmod(0o755)


class Machine:
    """A container or a host. Its processes carry the home's $OUT, by which the home ends them after the test."""

    def __init__(self, home, name, moves, env):
        self._moves, self.output = moves, home.out / f"{name}.log"
        self._pattern = re.compile("|".join(map(re.escape, sorted(moves, key=len, reverse=True))))
        self.env = {key: self.moved(value) for key, value in env.items()} | {"OUT": str(home.out)}
        self._home, self._folder = home, home.out

    def moved(self, text):
        return self._pattern.sub(lambda found: str(self._moves[found[0]]), text)

    def _words(self, command):
        return [self.moved(word) for word in (shlex.split(command) if isinstance(command, str) else command)]

    def start(self, command):
        with self.output.open("ab") as output:
            self.process = subprocess.Popen(
                self._words(command), env=self.env, cwd=self._folder, stdout=output, stderr=output, process_group=0
            )
        self._home.keep(self.process)

    def run(self, command):
        return subprocess.run(self._words(command), env=self.env, cwd=self._folder, capture_output=True, text=True)

    def passes(self, healthcheck):
        kind, *words = healthcheck["test"]
        return self.run(words if kind == "CMD" else ["sh", "-c", *words]).returncode == 0
