"""The rules in a folder's .airflowignore."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tradewind.model.errors import ConfigError
from tradewind.model.patterns import InvalidPattern, Pattern

IGNORE_FILE = ".airflowignore"

# Given a path, and whether it is a folder: True to ignore it, False to take it after all, None for no view.
Rule = Callable[[str, bool], bool | None]


def is_ignored(rules: list[Rule], path: str, is_folder: bool) -> bool:
    views = (rule(path, is_folder) for rule in reversed(rules))
    return next((view for view in views if view is not None), False)


def read_rules(root: str, folder: str, syntax: str | None) -> list[Rule]:
    """Airflow 2 reads the lines as regular expressions and 3 as globs. If neither is known, both hold."""
    path = Path(folder, IGNORE_FILE)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read {path} as UTF-8 text: {error}") from error
    lines = [stripped for line in text.splitlines() if (stripped := line.partition("#")[0].strip())]
    rules: list[Rule] = []
    if syntax != "glob":
        rules += [_regexp_rule(root, folder, line) for line in lines]
    if syntax != "regexp":
        rules.append(_glob_rule(folder, lines))
    return rules


def _regexp_rule(root: str, folder: str, line: str) -> Rule:
    try:
        pattern = Pattern(line, f"{line[:200]!r} in {Path(folder, IGNORE_FILE)}")
    except InvalidPattern:
        # Airflow drops such a line, and runs what it was meant to hide. It can only have been meant as a glob.
        return _glob_rule(folder, [line])
    return lambda path, _: True if pattern.search(os.path.relpath(path, root)) else None


def _glob_rule(folder: str, lines: list[str]) -> Rule:
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(lines)
        for line, glob in zip(lines, spec.patterns, strict=True):
            # The expression that a glob with many stars becomes backtracks too.
            if glob.regex is not None:
                shown = f"{line[:200]!r} in {Path(folder, IGNORE_FILE)}"
                glob.regex = Pattern(glob.regex.pattern, shown)  # type: ignore[assignment]
    except (ValueError, re.error, InvalidPattern) as error:
        raise ConfigError(f"{Path(folder, IGNORE_FILE)} has a line that is not a glob: {error}") from error
    return lambda path, is_folder: spec.check_file(os.path.relpath(path, folder) + "/" * is_folder).include
