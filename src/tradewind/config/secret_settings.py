"""Settings that may be kept out of the files: `key_cmd` names a command, and `key_secret` an entry of the backend."""

import shlex
from collections.abc import Callable
from functools import cache

from tradewind.config.sources import Sources
from tradewind.model.errors import ConfigError

SECRET_SETTINGS = frozenset(
    {
        "api.secret_key",
        "celery.broker_url",
        "celery.result_backend",
        "core.fernet_key",
        "core.sql_alchemy_conn",
        "database.sql_alchemy_conn",
        "secrets.backend_kwargs",
        "smtp.smtp_password",
        "webserver.secret_key",
        "workers.secrets_backend_kwargs",
    }
)
_COMMAND_SECONDS = 30


def secret_setting(sources: Sources, section: str, key: str, from_backend: Callable[[str], str | None]) -> str | None:
    """Any of the three forms in the environment comes before any in a file."""
    forms = {suffix: found for suffix in ("", "_cmd", "_secret") if (found := sources.find(section, key + suffix))}
    given = [suffix for suffix, found in forms.items() if found.text]
    if not given:
        return "" if "" in forms else None
    suffix = min(given, key=lambda suffix: not forms[suffix].origin.startswith(("TRADEWIND__", "AIRFLOW__")))
    text, name = forms[suffix].text, f"[{section}] {key}{suffix}"
    if not suffix:
        return text
    if suffix == "_secret" and key.endswith("backend_kwargs"):
        raise ConfigError(f"{name} would need the backend that it sets up. Use {key} or {key}_cmd.")
    value = _output_of(text, name) if suffix == "_cmd" else from_backend(text)
    # Going on without it would encrypt with another key, or log in with no password.
    if not value:
        remedy = "Make the command print it." if suffix == "_cmd" else f"Add {text!r} to the [secrets] backend."
        raise ConfigError(f"{name} gave no value. {remedy}")
    return value


@cache
def _output_of(command: str, name: str) -> str:
    import subprocess

    try:
        done = subprocess.run(
            shlex.split(command), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ConfigError(f"{name} took more than {_COMMAND_SECONDS} s. Make it print the value at once.") from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{name} cannot be run: {error}. It is run without a shell.") from None
    if done.returncode:
        raise ConfigError(f"{name} exited with code {done.returncode}. Run it by hand to see why.")
    return done.stdout.rstrip("\r\n")
