"""Builds virtual environments, for one use or to keep."""

import fcntl
import hashlib
import json
import os
import shutil
import site
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import NamedTuple

from tradewind.authoring.configuration import conf
from tradewind.authoring.exceptions import AirflowConfigException, AirflowException, InvalidArgument
from tradewind.operators.subprocess_hook import SubprocessHook

_COMPLETE_MARK = "tradewind-complete"
_AIRFLOW_MODULE = 'import sys\n\ndel sys.modules["airflow"]\nimport tradewind.as_airflow\nimport airflow\n'


class Recipe(NamedTuple):
    # Lines of a requirements file.
    requirements: Sequence[str]
    python_version: str | None
    system_site_packages: bool
    install_options: Sequence[str]
    # None leaves the choice to the installer's own settings, and an empty list means no index at all.
    index_urls: Sequence[str] | None

    @property
    def uses_our_python(self) -> bool:
        wanted = self.python_version.split(".") if self.python_version else []
        return wanted == [str(number) for number in sys.version_info[: len(wanted)]]


@contextmanager
def temporary_python(recipe: Recipe, hook: SubprocessHook) -> Iterator[str]:
    with TemporaryDirectory(prefix="tradewind-venv") as folder:
        _build(Path(folder), recipe, hook)
        yield _python_in(Path(folder))


def cached_python(recipe: Recipe, cache: Path, cache_key: str, hook: SubprocessHook) -> str:
    """One task builds it while the others wait. A build that was cut short is begun again."""
    identity = json.dumps([recipe, cache_key, sys.executable, sys.version, os.getuid()])
    folder = cache.absolute() / f"venv-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    cache.mkdir(parents=True, exist_ok=True)
    with open(os.open(f"{folder}.lock", os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # The cache is often in /tmp, where anyone could leave code for us to run.
        if os.path.lexists(folder) and folder.lstat().st_uid != os.getuid():
            raise AirflowException(f"{folder} belongs to another user. Remove it, or change `venv_cache_path`.")
        if not (folder / _COMPLETE_MARK).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            _build(folder, recipe, hook)
            (folder / _COMPLETE_MARK).touch()
    return _python_in(folder)


def prepare_virtualenv(
    venv_directory: str,
    python_bin: str | None,
    system_site_packages: bool,
    requirements: Sequence[str] | None = None,
    requirements_file_path: str | None = None,
    pip_install_options: Sequence[str] | None = None,
    index_urls: Sequence[str] | None = None,
) -> str:
    """For users' own operators. Builds an environment in that folder, and gives the path of its Python."""
    if requirements is not None and requirements_file_path is not None:
        raise InvalidArgument("prepare_virtualenv takes `requirements` or `requirements_file_path`. Keep one.")
    folder = Path(venv_directory)
    lines = [f"-r {Path(requirements_file_path).absolute().as_uri()}"] if requirements_file_path else requirements
    recipe = Recipe(lines or [], None, system_site_packages, pip_install_options or [], index_urls)
    _build(folder, recipe, SubprocessHook(), python_bin)
    return _python_in(folder)


def _python_in(folder: Path) -> str:
    return str(folder / "bin" / "python")


def _build(folder: Path, recipe: Recipe, hook: SubprocessHook, base: str | None = None) -> None:
    def run(step: str, command: list[str]) -> None:
        exit_code, last_line = hook.run_command(command, os.environ | _index_variables(recipe.index_urls), cwd=".")
        if exit_code:
            raise AirflowException(f"{step} failed with exit code {exit_code}: {last_line}")

    uv, python = _uv(), _python_in(folder)
    base = base or (sys.executable if recipe.uses_our_python else f"python{recipe.python_version}")
    if uv:
        create = [uv, "venv", "--allow-existing", "--python", base]
        install = [uv, "pip", "install", "--python", python]
    elif not shutil.which(base):
        raise AirflowException(f"There is no {base} on the PATH. Install it, or change `python_version`.")
    elif not recipe.requirements or (base == sys.executable and _our_pip_serves_others()):
        # Putting pip into the environment would take several seconds.
        create = [base, "-m", "venv", "--without-pip"]
        install = [sys.executable, "-m", "pip", "--python", python, "install"]
    else:
        create, install = [base, "-m", "venv"], [python, "-m", "pip", "install"]
    shared = ["--system-site-packages"] if recipe.system_site_packages else []
    run("Creating the environment", [*create, *shared, str(folder)])
    if recipe.system_site_packages and base == sys.executable:
        _share_our_packages(folder)
    if recipe.requirements:
        # Not kept in the environment, as a line may hold a password.
        with NamedTemporaryFile("w", encoding="utf-8", prefix="tradewind", suffix=".txt") as file:
            file.write("\n".join(recipe.requirements))
            file.flush()
            no_index = ["--no-index"] if recipe.index_urls is not None and not recipe.index_urls else []
            run("Installing the requirements", [*install, *no_index, *recipe.install_options, "-r", file.name])


def _uv() -> str | None:
    method = conf.get("standard", "venv_install_method", fallback="auto").lower()
    if method not in ("auto", "pip", "uv"):
        raise AirflowConfigException(f"[standard] venv_install_method must be auto, pip or uv, not {method!r}.")
    uv = None if method == "pip" else shutil.which("uv")
    if method == "uv" and uv is None:
        raise AirflowConfigException("[standard] venv_install_method is uv, which is not on the PATH. Install it.")
    return uv


def _our_pip_serves_others() -> bool:
    """Whether there is a pip here that has the option --python."""
    from importlib.metadata import version

    return find_spec("pip") is not None and int(version("pip").partition(".")[0]) >= 23


def _index_variables(urls: Sequence[str] | None) -> dict[str, str]:
    """In the environment, a password in a URL is neither on the disk nor in the list of processes."""
    first, *others = urls or [""]
    variables = {"PIP_INDEX_URL": first, "UV_DEFAULT_INDEX": first}
    variables |= {"PIP_EXTRA_INDEX_URL": " ".join(others), "UV_INDEX": " ".join(others)}
    return {name: value for name, value in variables.items() if value}


def _share_our_packages(folder: Path) -> None:
    """The system's packages are not those of the environment that Tradewind is in, which are the ones meant."""
    [packages] = folder.glob("lib/*/site-packages")
    # After the environment's own packages, so that a real Airflow among the requirements is the one imported.
    names = folder / "tradewind-names"
    names.mkdir()
    (names / "airflow.py").write_text(_AIRFLOW_MODULE, encoding="utf-8")
    lines = [str(names), *(f"import site; site.addsitedir({each!r})" for each in site.getsitepackages([sys.prefix]))]
    (packages / "tradewind-shared.pth").write_text("\n".join(lines) + "\n", encoding="utf-8")
