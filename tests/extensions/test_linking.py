"""`link-airflow` and the pytest plugin, in a Python environment of the test's own."""

import site
import subprocess
import venv

import pytest

from tradewind.version import __version__

WHICH = "import airflow; print(airflow.DAG.__module__.partition('.')[0])"
REAL_COMMAND = "#!/bin/sh\n# from airflow.__main__ import main\necho the real one\n"


class Environment:
    def __init__(self, home):
        self.home, self.bin = home, home.out / "a venv" / "bin"
        venv.create(self.bin.parent, symlinks=True)
        [self.packages] = self.bin.parent.glob("lib/*/site-packages")
        self.tradewind = self.packages / "ours.pth"
        self.tradewind.write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")

    def install_airflow(self):
        (self.packages / "airflow").mkdir(exist_ok=True)
        (self.packages / "airflow" / "__init__.py").write_text("class DAG: ...\n")
        (self.bin / "airflow").write_text(REAL_COMMAND)
        (self.bin / "airflow").chmod(0o755)

    def run(self, program, *words, answer="", exits=0):
        done = subprocess.run(
            [self.bin / program, *words],
            env=self.home.env,
            cwd=self.home.out,
            input=answer,
            capture_output=True,
            text=True,
        )
        assert done.returncode == exits, done.stdout + done.stderr
        return done.stdout + done.stderr

    def link(self, *words, **expected):
        return self.run("python", "-m", "tradewind", "link-airflow", *words, **expected)

    def files(self):
        found = (*self.bin.glob("airflow*"), *self.packages.glob("*.p*"))
        return {path: path.read_bytes() for path in found}


@pytest.fixture
def environment(home):
    return Environment(home)


def test_a_link_gives_the_command_and_the_import_until_it_is_undone(environment):
    before = environment.files()
    assert f"Put {environment.bin} first" in environment.link()
    assert environment.run("airflow", "version").strip() == __version__
    assert environment.run("python", "-c", WHICH) == "tradewind\n"
    assert environment.run("python", "-c", "import sys; print('tradewind' in sys.modules)") == "False\n"
    environment.run("airflow", "link-airflow", "--undo")
    assert environment.files() == before
    assert "no link" in environment.link("--undo")


def test_a_real_airflow_is_hidden_only_when_asked_and_comes_back(environment):
    environment.install_airflow()
    before = environment.files()
    assert "Nothing was changed" in environment.link(answer="n\n", exits=1)
    assert "--yes" in environment.link(exits=1)
    assert environment.files() == before

    environment.link(answer="y\n")
    assert environment.run("python", "-c", WHICH) == "tradewind\n"
    # As an upgrade by pip does.
    environment.install_airflow()
    environment.link("--yes")
    assert environment.run("airflow", "version").strip() == __version__
    environment.link("--undo")
    assert environment.files() == before
    assert environment.run("python", "-c", WHICH) == "airflow\n"


def test_a_link_that_outlives_tradewind_does_no_harm(environment):
    environment.install_airflow()
    environment.link("--yes")
    environment.tradewind.unlink()
    assert environment.run("python", "-c", WHICH) == "airflow\n"


def test_users_tests_get_tradewind_beside_a_real_airflow_unless_they_opt_out(environment):
    environment.install_airflow()
    (environment.home.out / "test_dags.py").write_text(
        "import subprocess, sys\n"
        "def test_which():\n"
        f"    {WHICH}\n"
        f"    subprocess.run([sys.executable, '-c', {WHICH!r}], check=True)\n"
        "    subprocess.run(['airflow', 'version'], check=True)\n"
    )
    environment.home.env["PATH"] = f"{environment.bin}:{environment.home.env['PATH']}"
    pytest_words = ("-m", "pytest", "-qs", "-p", "no:cacheprovider", "test_dags.py")
    assert environment.run("python", *pytest_words).splitlines()[:3] == ["tradewind", "tradewind", __version__]
    opted_out = environment.run("python", *pytest_words, "-p", "no:tradewind")
    assert opted_out.splitlines()[:3] == ["airflow", "airflow", "the real one"]
