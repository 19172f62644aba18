"""Programs that run another: `env`, `sudo`, `xargs`, `find -exec`, `bash -c`."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from ctxtest.runs.shell.words import ANYTHING, Word, split

SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_VALUED_OPTIONS = {
    **dict.fromkeys(("builtin", "command", "nohup", "setsid"), ""),
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "nice": "-n --adjustment",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group -p -h -C -D --chdir",
    "time": "-f --format",
    "timeout": "-s --signal -k --kill-after",
    "xargs": "-I -n -P -L -d -E -s -a --max-args --max-procs --delimiter --arg-file",
}
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


class Wrapped(NamedTuple):
    """The command that a wrapper runs, and the folder that it changes to first."""

    words: list[Word]
    folder: Word | None = None
    surely_runs: bool = True


def program_name(word: Word) -> str:
    """Return a program's name without its folder or `.exe`."""
    return re.split(r"[/\\]", word.text)[-1].removesuffix(".exe")


def inline_script(words: Sequence[Word]) -> Word | None:
    """Return the script of `sh -c SCRIPT`, or None for any other command."""
    if not words or program_name(words[0]) not in SHELLS:
        return None
    arguments = split(words[1:], "-o -O --rcfile", stop=True)
    return arguments.operands[0] if arguments.has("-c") and arguments.operands else None


def unwrap(name: str, words: Sequence[Word]) -> Wrapped | None:
    """Return the command that a wrapper such as `env` or `xargs` runs, or None if `name` is no wrapper."""
    if name not in _VALUED_OPTIONS:
        return None
    arguments = split(words, _VALUED_OPTIONS[name], stop=True)
    if name == "command" and arguments.has("-v -V"):
        return Wrapped([])
    operands = arguments.operands[1:] if name == "timeout" else arguments.operands
    inner = list(dropwhile(lambda word: re.match(r"\w+=", word.text), operands))
    if name == "xargs" and inner:
        marker = arguments.value("-I")
        command = _filled(inner, marker.text, ANYTHING) if marker else [*inner, ANYTHING]
        return Wrapped(command, surely_runs=False)
    return Wrapped(inner, arguments.value("-C --chdir" if name == "env" else "-D --chdir"))


def run_by_find(words: Sequence[Word]) -> list[Wrapped]:
    """Return the commands that `find` runs with `-exec` and its like."""
    commands: list[Wrapped] = []
    rest = iter(words)
    for word in rest:
        if word.text in _FIND_RUNS:
            inner = list(takewhile(lambda each: each.text not in (";", "+"), rest))
            for found in found_by_find(words):
                commands.append(Wrapped(_filled(inner, "{}", found), surely_runs=False))
    return commands


def found_by_find(words: Sequence[Word]) -> list[Word]:
    """Return a glob for what `find` may match in each folder that it searches."""
    texts = [word.text for word in words]
    count = next((index for index, text in enumerate(texts) if text.startswith(("-", "(", "!"))), len(texts))
    is_one_name = texts[:-1].count("-name") == 1 and not {"-o", "-or", "-not", "!"} & set(texts)
    name = texts[texts.index("-name") + 1] if is_one_name else "*"
    ending = name if name.startswith("*") else f"*{name}"
    return [Word(f"{folder}/{ending}", is_glob=True) for folder in texts[:count] or ["."]]


def _filled(words: list[Word], marker: str, value: Word) -> list[Word]:
    """Return `words` with `value` in the place of `marker`."""
    return [Word(word.text.replace(marker, value.text), True) if marker in word.text else word for word in words]
