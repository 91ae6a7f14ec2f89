"""What a person can do about a cause."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from tradewind.model.runs import NOT_MAPPED, TaskInstance

# The words after `tradewind`.
Command = tuple[str, ...]


class Remedy(Struct, frozen=True):
    # What the commands are for, as in "To run it again". Where no command cures it, a sentence on what does.
    advice: str
    commands: tuple[Command, ...] = ()

    @property
    def line(self) -> str:
        """Ready to paste into a shell. Empty where no command cures it."""
        return " && ".join(shlex.join(("tradewind", *words)) for words in self.commands)

    def __str__(self) -> str:
        return f"{self.advice}: `{self.line}`" if self.commands else self.advice


def command(name: str, *arguments: object, flags: Sequence[str] = ()) -> Command:
    words = tuple(map(str, arguments))
    if any(word.startswith("-") for word in words):
        return (*name.split(), *flags, "--", *words)
    return (*name.split(), *words, *flags)


def by_command(advice: str, name: str, *arguments: object, flags: Sequence[str] = ()) -> Remedy:
    return Remedy(advice, (command(name, *arguments, flags=flags),))


def _index_flag(instance: TaskInstance) -> tuple[str, ...]:
    return () if instance.map_index == NOT_MAPPED else ("--map-index", str(instance.map_index))


def by_clearing(advice: str, instance: TaskInstance, *flags: str) -> Remedy:
    # Of the characters that a task id may have, only the dot means something in a pattern.
    pattern = "^" + instance.task_id.replace(".", r"\.") + "$"
    chosen = ("--run-id", instance.run_id, "-t", pattern, *_index_flag(instance))
    return by_command(advice, "tasks clear", instance.dag_id, flags=(*chosen, *flags, "-y"))


def by_marking_success(advice: str, instance: TaskInstance) -> Remedy:
    names = (instance.dag_id, instance.task_id, instance.run_id)
    return by_command(advice, "tasks mark", *names, "success", flags=(*_index_flag(instance), "-y"))
