"""What the manual spells out exists: commands, flags, settings, scripts and targets of make."""

import json
import re
import subprocess
from functools import cache
from importlib.util import find_spec

import pytest
from typer.main import get_command

from tests.docs.blocks import LANGUAGES, PAGES, ROOT, SHELL, blocks_of, spans_of
from tests.docs.exceptions import NOT_OURS, ONLY_PARSED
from tradewind.cli import tree
from tradewind.cli.old_spellings import modernise
from tradewind.config.settings import Settings

each_page = pytest.mark.parametrize("page", sorted(PAGES))


@cache
def root():
    return get_command(tree.build([]))


def descend(words):
    """The command that the words name, and the words after its name."""
    command, words = root(), list(words)
    while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command = command.commands[words.pop(0)]
    return command, words


def check_command(words):
    if called := [place for place, word in enumerate(words) if word in ("tradewind", "airflow")]:
        if words[0] in ("tradewind", "airflow", "docker"):
            command, rest = descend(modernise(words[called[0] + 1 :]))
            command.make_context(command.name, rest)
    elif words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    elif words[0].endswith("python") and words[1] == "-m":
        assert find_spec(words[2])
    for word in words:
        if word.startswith(("tools/", "deploy/", "requirements")):
            assert list(ROOT.glob(word))


@each_page
def test_blocks(page, tmp_path, monkeypatch):
    for block in blocks_of(page):
        assert block.language in LANGUAGES, f"give this fence a language:\n{block.text}"
        if block.language in SHELL:
            subprocess.run(["bash", "-n"], input="\n".join(c.text for c in block.commands), text=True, check=True)
            for command in block.commands:
                for name, value in re.findall(r"^(TRADEWIND_[A-Z][A-Z_]+)=(\S+) ", command.text):
                    monkeypatch.setenv(name, value)
                check_command(command.words)
        elif block.language == "json":
            json.loads(block.text)
        elif block.language == "ini":
            (tmp_path / "tradewind.cfg").write_text(block.text)
            assert Settings({"TRADEWIND_HOME": str(tmp_path)}).misspelt_keys() == []


@each_page
def test_commands_within_sentences_and_tables(page):
    """These leave out arguments, and `a|b` offers a choice."""
    for span in sorted(set(spans_of(page)) - NOT_OURS):
        words = span.removeprefix("tradewind ").split()
        if not (span.startswith("tradewind ") or (len(words) > 1 and words[0] in root().commands)):
            continue
        for second in words[1].split("|") if words[1:] else [""]:
            command, rest = descend(modernise([words[0], *filter(None, [second]), *words[2:]]))
            flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
            named = {word.strip("[]") for word in rest if re.match(r"\[?--?[a-zA-Z]", word)}
            assert named <= flags | {"--help"}, span


@pytest.mark.parametrize(("page", "start"), ONLY_PARSED)
def test_each_exception_is_of_one_block(page, start):
    assert sum(block.text.startswith(start) for block in blocks_of(page)) == 1
