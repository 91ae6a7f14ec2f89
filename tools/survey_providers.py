"""Imports every module of the installed providers, and constructs every operator, under Airflow and under Tradewind.

    VENV/bin/python tools/survey_providers.py

The venv holds Airflow, the providers and Tradewind. Each module is imported in a fork of a process that has only
Airflow's or Tradewind's core and the provider's own libraries. No socket may connect.
"""

import argparse
import ast
import contextlib
import inspect
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import warnings
from datetime import datetime
from importlib import import_module
from pathlib import Path

PROVIDERS = (
    *("amazon", "cncf.kubernetes", "common.sql", "docker", "google", "http", "mysql"),
    *("postgres", "sftp", "slack", "smtp", "sqlite", "ssh"),
)
# Executors, auth managers and what they add to Airflow's command line, API and pages.
EXTENDS_A_SERVER = re.compile(r"\.(executors|auth_manager|auth_backend|cli|plugins)(\.|$)")
_DUMMIES = {"list": ["x"], "sequence": ["x"], "iterable": ["x"], "dict": {"x": "x"}, "int": 1, "float": 1, "bool": True}


def files_of(provider):
    """By module name."""
    within = Path("airflow", "providers", *provider.split("."))
    root = next((Path(entry) for entry in sys.path if (Path(entry) / within).is_dir()), None)
    paths = sorted((root / within).rglob("*.py")) if root else []
    return {".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path for path in paths}


def in_a_fork(work, *arguments):
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            with open(writing, "w") as pipe:
                json.dump(work(*arguments), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        text = pipe.read()
    os.waitpid(pid, 0)
    return json.loads(text)


def fault_in(work, *arguments):
    try:
        work(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:300]
    return None


def dummy_arguments(kind):
    arguments = {}
    for base in kind.__mro__:
        if "__init__" not in vars(base):
            continue
        for name, each in list(inspect.signature(base.__init__).parameters.items())[1:]:
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                word = re.match(r"\w*", str(each.annotation).lower())[0]
                dummy = (lambda: None) if word == "callable" else _DUMMIES.get(word, "x")
                arguments.setdefault(name, dummy if each.default is each.empty else None)
    return {name: value for name, value in arguments.items() if value is not None}


def construct(kind):
    from airflow.sdk import DAG

    with DAG("survey", start_date=datetime(2024, 1, 1), schedule=None) as dag:
        task = kind(**dummy_arguments(kind))
    if "tradewind" in sys.modules:
        import_module("tradewind.authoring.specs").describe(dag)
    task.render_template_fields({"task": task, "ds_nodash": "20240101", "ds": "2024-01-01"})


def survey_module(name):
    """The fault, or None, of the module and of each of its operators."""
    from airflow.sdk import BaseOperator

    faults = {name: fault_in(import_module, name)}
    for attribute, kind in list(vars(sys.modules[name]).items()) if faults[name] is None else ():
        if isinstance(kind, type) and BaseOperator in kind.__mro__ and kind.__module__ == name:
            faults[f"{name}:{attribute}"] = fault_in(construct, kind)
    if "tradewind" in sys.modules and (loaded := airflows_own_modules()):
        faults[name] = f"Airflow itself was loaded: {loaded[0]}"
    return faults


def airflows_own_modules():
    files = (str(vars(each).get("__file__")) for name, each in list(sys.modules.items()) if name.startswith("airflow"))
    return [path for path in files if re.search(r"/airflow/(?!providers/(?!standard/))", path)]


def survey_provider(files):
    for path in files.values():
        for node in ast.parse(path.read_bytes()).body:
            is_from = isinstance(node, ast.ImportFrom) and not node.level
            names = [each.name for each in node.names] if is_from or isinstance(node, ast.Import) else []
            for name in [node.module, *(f"{node.module}.{each}" for each in names)] if is_from else names:
                if not name.startswith("airflow"):
                    with contextlib.suppress(Exception):
                        import_module(name)
    return {name: fault for module in files for name, fault in in_a_fork(survey_module, module).items()}


class _EmptyInstallation:
    def ask(self, call):
        return None


def _refuse_network(*_):
    raise OSError("The survey reaches no network.")


def survey(side, providers, sample):
    socket.socket.connect = socket.socket.connect_ex = socket.getaddrinfo = _refuse_network
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")
    if side == "tradewind":
        import_module("tradewind.as_airflow")
        import_module("tradewind.airflow_names.hook").preload()
        import_module("tradewind.authoring.runtime").use_runtime(_EmptyInstallation())
    else:
        import_module("airflow.models.baseoperator")
    import_module("airflow.sdk").DAG("warm")
    warnings.simplefilter("ignore")
    faults = {}
    for provider in providers:
        files = {name: path for name, path in files_of(provider).items() if not EXTENDS_A_SERVER.search(name)}
        if sample and sample < len(files):
            files = dict(random.Random(0).sample(sorted(files.items()), sample))
        faults |= in_a_fork(survey_provider, files)
    return faults


def run_side(side, *options, env=os.environ):
    with tempfile.TemporaryDirectory() as home:
        output = Path(home, "faults.json")
        command = [sys.executable, __file__, "--side", side, "--output", output, *options]
        subprocess.run(command, env={**env, "AIRFLOW_HOME": home, "TRADEWIND_HOME": home}, check=True, stdout=2)
        return json.loads(output.read_text())


def report(theirs, ours):
    print("| Provider | Modules under Airflow | Under Tradewind | Operators under Airflow | Under Tradewind |")
    print("|---|---|---|---|---|")
    working = [name for name, fault in theirs.items() if fault is None]
    for provider in (*PROVIDERS, "All"):
        start = "airflow.providers." + ("" if provider == "All" else provider)
        counts = []
        for is_class in (False, True):
            names = [name for name in working if name.startswith(start) and (":" in name) == is_class]
            counts += [len(names), sum(ours.get(name, "absent") is None for name in names)]
        print(f"| {provider} | {' | '.join(map(str, counts))} |")
    for name in working:
        if ours.get(name):
            print(f"{name}: {ours[name]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", choices=("airflow", "tradewind"), help="survey one side only, as JSON")
    parser.add_argument("--output", default="/dev/stdout", help="where --side writes")
    parser.add_argument("--providers", nargs="+", default=PROVIDERS)
    parser.add_argument("--sample", type=int, default=0, help="at most this many modules of each provider")
    given = parser.parse_args()
    if given.side:
        Path(given.output).write_text(json.dumps(survey(given.side, given.providers, given.sample)))
    else:
        report(*(run_side(side, *sys.argv[1:]) for side in ("airflow", "tradewind")))


if __name__ == "__main__":
    main()
