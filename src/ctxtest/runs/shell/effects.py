"""The commands, reads and writes of a whole shell call."""

import shlex
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ctxtest.runs.events import Event, PathUse
from ctxtest.runs.shell.programs import looks_like_file
from ctxtest.runs.shell.script import MAX_SCRIPT_LENGTH, TooComplex, Walk
from ctxtest.runs.shell.words import Word
from ctxtest.runs.shell.wrappers import SHELLS, inline_script

_MAX_CACHED_LENGTH = 500


class ShellEffects(NamedTuple):
    """What a shell call did. Each field is the one of that name in an Event."""

    commands: tuple[str, ...]
    reads: tuple[PathUse, ...]
    writes: tuple[PathUse, ...]
    classes: frozenset[str]
    skills: tuple[str, ...]
    is_read_only: bool


def analyze(script: str | Sequence[str], cwd: str | None, *, succeeded: bool) -> ShellEffects:
    """Return what a shell line, or a list of arguments, does when it runs in `cwd`.

    Unless it `succeeded`, its reads and writes are uncertain: any one of them may be what failed.
    """
    line = unwrapped(script)
    find_effects = _cached_effects if len(line) <= _MAX_CACHED_LENGTH else _effects
    effects, is_alone = find_effects(line, cwd)
    if succeeded or is_alone:
        return effects
    return effects._replace(reads=_doubted(effects.reads), writes=_doubted(effects.writes))


def unwrapped(script: str | Sequence[str]) -> str:
    """Return the line that was run, without the `bash -lc` around it."""
    if not isinstance(script, str):
        inner = inline_script([Word(text) for text in script])
        return inner.text if inner else shlex.join(script)
    program = script[:200].partition(" -")[0]
    if not program.endswith(SHELLS) or len(script) > MAX_SCRIPT_LENGTH:
        return script
    try:
        words = shlex.split(script)
    except ValueError:
        return script
    if len(words) == 3 and inline_script([Word(text) for text in words]):
        return unwrapped(words)
    return script


def skills_read(reads: Iterable[PathUse]) -> tuple[str, ...]:
    """Return the folder name of each SKILL.md among these reads."""
    folders = [use.path.split("/")[-2] for use in reads if use.path.endswith("/SKILL.md")]
    return tuple(dict.fromkeys(name for name in folders if name and "*" not in name))


def searched_file(path: str) -> tuple[PathUse, ...]:
    """Return the possible read of a search tool that was pointed at a file: it shows the lines that match."""
    return (PathUse(path, is_glob=True, is_certain=False),) if looks_like_file(path) else ()


def _effects(line: str, cwd: str | None) -> tuple[ShellEffects, bool]:
    """Return a line's effects as if it succeeded, and whether it does one thing alone.

    If it does, a failure can only be the failure of that one read or write.
    """
    walk = Walk(cwd)
    try:
        walk.script(line, sure=True)
    except (TooComplex, RecursionError):
        walk.give_up()
    reads, writes = _distinct(walk.reads), _distinct(walk.writes)
    parts = list(dict.fromkeys(walk.commands))
    commands = tuple(parts if parts[:1] == [line] else [line, *parts])
    effects = ShellEffects(commands, reads, writes, frozenset(walk.classes), skills_read(reads), walk.is_read_only)
    return effects, walk.actions == 1 and len(walk.reads) + len(walk.writes) == 1


def _doubted(uses: tuple[PathUse, ...]) -> tuple[PathUse, ...]:
    """Return these uses, all marked as uncertain."""
    return tuple(use._replace(is_certain=False) for use in uses)


def _distinct(uses: list[PathUse]) -> tuple[PathUse, ...]:
    """Return each use once. A path is certain if any of its uses is."""
    certain = {use.path for use in uses if use.is_certain}
    return tuple(dict.fromkeys(use._replace(is_certain=use.path in certain) for use in uses))


_cached_effects = lru_cache(maxsize=1024)(_effects)


def with_shell_effects(call: Event, command: str | list[str], folder: str | None, *, succeeded: bool) -> Event:
    """Return `call` with the commands, reads and writes of the shell line that it ran."""
    effects = analyze(command, folder, succeeded=succeeded)
    return call._replace(
        commands=effects.commands,
        reads=effects.reads,
        writes=effects.writes,
        classes=effects.classes | {"shell"},
        skills=effects.skills,
        is_read_only=effects.is_read_only,
    )
