"""Finds the commands that work in the user's folder and not in a workspace, whose code comes from a commit."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from pathlib import Path
from typing import NamedTuple

_INTERPRETER = re.compile(r"(ba|da|z)?sh|source|\.|python[\d.]*|pytest|node|tsx|ruby|perl|php|pwsh")
_PREFIX = re.compile(r"\w+=.*|env|exec|time|uv|poetry|npx|run")
_TASK_FILES = {
    "make": "Makefile",
    "just": "justfile",
    "npm": "package.json",
    "pnpm": "package.json",
    "yarn": "package.json",
}


class Missing(NamedTuple):
    """A script, or a task of a runner such as `make`, that a workspace lacks."""

    name: str
    task_file: str | None = None

    def __str__(self) -> str:
        return f"{self.name} in {self.task_file}" if self.task_file else self.name


def commands_in(lines: Sequence[str]) -> Iterator[list[str]]:
    """Yield the words of each command in these shell lines, as far as one that changes the folder."""
    for line in lines:
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # The shell will say what is wrong with it.
            continue
        for is_separator, group in groupby(tokens, key=lambda token: token in ("&&", "||", ";", "|", "(", ")")):
            words = list(group)
            if words[0] == "cd":
                break
            if not is_separator:
                yield words


def only_in_work_tree(command: Sequence[str], work_tree: str, workspace: str) -> Missing | None:
    """Return the script or task that a command starts, if the folder `work_tree` has it and `workspace` does not."""
    words = list(dropwhile(_PREFIX.fullmatch, command))
    if not words:
        return None
    program = words[0]
    scripts = [program] if "/" in program else []
    operand = next((word for word in words[1:] if not word.startswith("-") and word != "run"), None)
    if operand and _INTERPRETER.fullmatch(os.path.basename(program)):
        scripts.append(operand)
    for script in scripts:
        if os.path.isfile(os.path.join(work_tree, script)) and not os.path.lexists(os.path.join(workspace, script)):
            return Missing(script)
    task_file = _TASK_FILES.get(program)
    if not (task_file and operand):
        return None
    if _defines(Path(work_tree, task_file), operand) and not _defines(Path(workspace, task_file), operand):
        return Missing(operand, task_file)
    return None


def _defines(task_file: Path, task: str) -> bool:
    """Return whether the file has the task as a target or a key."""
    if not task_file.is_file():
        return False
    text = task_file.read_text(encoding="utf-8", errors="replace")
    return re.search(rf'(?m)(^|"){re.escape(task)}"?[ \t]*:', text) is not None
