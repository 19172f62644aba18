"""The commands, reads and writes of a whole shell call."""

import shlex
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ctxtest.runs.events import Event, PathUse
from ctxtest.runs.shell.programs import looks_like_file
from ctxtest.runs.shell.script import TooComplex, Walk
from ctxtest.runs.shell.words import Word
from ctxtest.runs.shell.wrappers import SHELLS, inline_script

_MAX_CACHED_LENGTH = 500


class ShellEffects(NamedTuple):
    """Each field is the one of that name in an Event."""

    commands: tuple[str, ...]
    reads: tuple[PathUse, ...]
    writes: tuple[PathUse, ...]
    classes: frozenset[str]
    skills: tuple[str, ...]
    is_read_only: bool


def analyze(script: str | Sequence[str], cwd: str | None, *, succeeded: bool) -> ShellEffects:
    """`script` is a line or an argument list. `succeeded` decides which uses the call's status speaks for."""
    line = unwrapped(script)
    effects, is_alone = (_cached_effects if len(line) <= _MAX_CACHED_LENGTH else _effects)(line, cwd)
    if succeeded or is_alone:
        return effects
    return effects._replace(reads=_doubted(effects.reads), writes=_doubted(effects.writes))


def unwrapped(script: str | Sequence[str]) -> str:
    """The line that was run, without the `bash -lc` around it."""
    if not isinstance(script, str):
        inner = inline_script([Word(text) for text in script])
        return inner.text if inner else shlex.join(script)
    if not script[:200].partition(" -")[0].endswith(SHELLS) or len(script) > 500_000:
        return script
    try:
        words = shlex.split(script)
    except ValueError:
        return script
    return unwrapped(words) if len(words) == 3 and inline_script([Word(text) for text in words]) else script


def skills_read(reads: Iterable[PathUse]) -> tuple[str, ...]:
    routes = (use.path.split("/") for use in reads)
    names = (route[-2] for route in routes if len(route) > 1 and route[-1] == "SKILL.md")
    return tuple(dict.fromkeys(name for name in names if name and "*" not in name))


def searched_file(path: str) -> tuple[PathUse, ...]:
    """Return the possible read of a search tool that was pointed at a file: it shows the lines that match."""
    return (PathUse(path, is_glob=True, is_certain=False),) if looks_like_file(path) else ()


def _effects(line: str, cwd: str | None) -> tuple[ShellEffects, bool]:
    """As if it succeeded, and whether it has one use alone, with nothing else to blame for a failure."""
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
    return tuple(use._replace(is_certain=False) for use in uses)


def _distinct(uses: list[PathUse]) -> tuple[PathUse, ...]:
    certain = {use.path for use in uses if use.is_certain}
    return tuple(dict.fromkeys(use._replace(is_certain=use.path in certain) for use in uses))


_cached_effects = lru_cache(maxsize=1024)(_effects)


def with_shell_effects(call: Event, command: str | list[str], folder: str | None, *, succeeded: bool) -> Event:
    effects = analyze(command, folder, succeeded=succeeded)
    return call._replace(
        commands=effects.commands,
        reads=effects.reads,
        writes=effects.writes,
        classes=effects.classes | {"shell"},
        skills=effects.skills,
        is_read_only=effects.is_read_only,
    )
