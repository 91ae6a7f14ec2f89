"""Settings as text, from the environment and the two configuration files."""

import configparser
import os
import re
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tradewind.config.home import Home
from tradewind.config.whole_files import PRIVATE, drafting
from tradewind.model.errors import ConfigError

_PREFIXES = ("TRADEWIND", "AIRFLOW")
_VARIABLE = re.compile(r"(?:TRADEWIND|AIRFLOW)__(.+?)__(.+)")


class Found(NamedTuple):
    text: str
    # The variable or file that holds it, for messages.
    origin: str
    # The place of its source in the order of precedence.
    rank: int
    is_from_file: bool

    @property
    def bare(self) -> str:
        """Without the comment that a file has after it, or the quotes around it."""
        if not self.is_from_file:
            return self.text
        if quoted := re.fullmatch(r"""(["'])(.*?)\1(\s+[#;].*)?""", self.text):
            return quoted[2]
        return re.sub(r"\s[#;].*", "", self.text).strip()


class Sources:
    def __init__(self, home: Home, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.own_file = read_ini(home.settings_file)
        airflow_path = Path(os.path.expanduser(environ.get("AIRFLOW_CONFIG") or home.root / "airflow.cfg"))
        self.airflow_file = read_ini(airflow_path)
        self._files = [(home.settings_file, self.own_file), (airflow_path, self.airflow_file)]

    def find(self, section: str, key: str) -> Found | None:
        """The first of TRADEWIND__SECTION__KEY, AIRFLOW__SECTION__KEY, tradewind.cfg and airflow.cfg."""
        for rank, prefix in enumerate(_PREFIXES):
            variable = f"{prefix}__{section.replace('.', '_')}__{key}".upper()
            if variable in self._environ:
                return Found(self._environ[variable].strip(), variable, rank, False)
        for rank, (path, sections) in enumerate(self._files, len(_PREFIXES)):
            text = sections.get(section.lower(), {}).get(key.lower())
            if text is not None:
                return Found(os.path.expandvars(text), str(path), rank, True)
        return None

    def names(self) -> set[tuple[str, str]]:
        """The section and key of all that is set."""
        in_files = {(section, key) for _, file in self._files for section, keys in file.items() for key in keys}
        matches = filter(None, map(_VARIABLE.fullmatch, self._environ))
        return in_files | {(match[1].lower(), match[2].lower()) for match in matches}

    def own_names(self) -> list[tuple[str, str]]:
        """Each "section.key" that is set for Tradewind alone, and where."""
        path = str(self._files[0][0])
        in_file = [(f"{section}.{key}", path) for section, keys in self.own_file.items() for key in keys]
        variables = (name.split("__", 2) for name in self._environ if name.startswith("TRADEWIND__"))
        return in_file + [(".".join(parts[1:]).lower(), "__".join(parts)) for parts in variables]


def read_ini(path: Path) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except configparser.MissingSectionHeaderError as error:
        raise ConfigError(f"{path}, line {error.lineno}: put a section, such as [core], above this line.") from None
    except configparser.ParsingError as error:
        # The line itself is left out, as it may hold a password.
        raise ConfigError(f"{path}, line {error.errors[0][0]}: write a setting as `key = value`.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    sections: dict[str, dict[str, str]] = {}
    for name in parser.sections():
        sections.setdefault(name.strip().lower(), {}).update(parser[name])
    return sections


def save_setting(home: Home, section: str, key: str, value: str) -> None:
    """Add a key to tradewind.cfg, keeping the user's comments, which configparser would drop."""
    path = home.settings_file.resolve()
    text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    text = re.sub(rf"(?im)^[ \t]*{re.escape(key)}[ \t]*[=:].*\n?", "", text)
    header = re.search(rf"(?im)^[ \t]*\[[ \t]*{re.escape(section)}[ \t]*\].*", text)
    if header:
        above, below = text[: header.end()], text[header.end() :]
        # A key that is indented deeper than ours would be read as more of our value.
        next_key = re.search(r"(?m)^([ \t]*)[^\s#;]", below)
        text = f"{above}\n{next_key[1] if next_key else ''}{key} = {value}{below}"
    else:
        text = f"{text}\n[{section}]\n{key} = {value}".lstrip("\n")
    with drafting(path, mode=stat.S_IMODE(path.stat().st_mode) if path.exists() else PRIVATE) as draft:
        draft.write_text(text.rstrip("\n") + "\n", encoding="utf-8")
