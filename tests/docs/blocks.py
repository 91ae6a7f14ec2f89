"""The code in the manual."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}

SHELL = ("sh", "bash", "console")
# A fence with any other language, or with none, could hide a command from these tests.
LANGUAGES = (*SHELL, "python", "ini", "json", "sql", "dockerfile", "text")


class Command(NamedTuple):
    text: str
    # The lines of output that the page shows.
    shown: list[str]

    @property
    def words(self):
        """From the program on, without the variables that are set for it."""
        words = shlex.split(re.sub(r"^(\w+)=\$\((.*)\)$", r"\2", self.text), comments=True)
        return words[next(place for place, word in enumerate(words) if not re.match(r"\w+=", word)) :]


class Block(NamedTuple):
    page: str
    language: str
    text: str

    @property
    def is_code(self):
        return self.language in (*SHELL, "python")

    @property
    def commands(self):
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            sessions = map(str.splitlines, re.split(r"^\$ ", text, flags=re.MULTILINE)[1:])
            return [Command(command, shown) for command, *shown in sessions]
        return [Command(line, []) for line in text.splitlines() if line.strip()] if self.language in SHELL else []


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(PAGES[page].read_text())


def blocks_of(page):
    return [Block(page, each.info, each.content) for each in _tokens(page) if each.type in ("fence", "code_block")]


def spans_of(page):
    """The code within sentences and tables."""
    return [span.content for each in _tokens(page) for span in each.children or () if span.type == "code_inline"]
