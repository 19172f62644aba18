"""Instruction settings that are valid JSON and still do nothing."""

import re
from collections.abc import Iterator

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.agents_md import OPTIONS, PLUGIN_IDS
from ctxtest.agents.claude.memory import is_usable_folder
from ctxtest.agents.claude.screening import exclude_matcher
from ctxtest.agents.claude.settings import NOT_FOR_PROJECTS, Layer, Setting, Settings
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.graph import Cause, Gap, Graph, Problem, Reason, Scope

_OPTIONS_KEY = f'`pluginConfigs["{PLUGIN_IDS[0]}"].options`'


def check_settings(project: Project, settings: Settings) -> Graph:
    problems = [problem for layer in settings.layers for problem in (*_misplaced_keys(layer), *_unread_modes(layer))]
    gaps = []
    for exclude in settings.strings("claudeMdExcludes"):
        try:
            exclude_matcher(project, exclude.value)
            problems += _dead_exclude(project, exclude)
        except PatternTooLarge as error:
            why = f"A pattern in `claudeMdExcludes` {error}, so what it excludes is unknown."
            reason = Reason(Cause.UNREADABLE, why, "Split it into simpler patterns.", exclude.place)
            gaps.append(Gap(reason, instructions=True, removes=True))
    return Graph(problems=tuple(problems), gaps=tuple(gaps))


def _ignored(setting: Setting, because: str, fix: str) -> Problem:
    message = f"Claude Code ignores `{setting.keys[-1]}` here, because {because}."
    return Problem(Code.IGNORED_SETTING, setting.place, message, fix)


def _misplaced_keys(layer: Layer) -> Iterator[Problem]:
    if layer.scope is not Scope.MANAGED and (found := layer.get("claudeMd")):
        yield _ignored(found, "only managed settings may set it", "Move the text to a CLAUDE.md.")
    for variable in NOT_FOR_PROJECTS if layer.scope is Scope.PROJECT else ():
        if found := layer.get("env", variable):
            yield _ignored(found, "a project may not set it", "Set it in the shell.")
    if (found := layer.get("autoMemoryDirectory")) and not is_usable_folder(found.value):
        yield _ignored(found, "the path is relative", "Write an absolute path, or one that starts with `~/`.")
    if found := layer.get("instructionFiles"):
        yield _ignored(found, "it is a plugin's option", f"Move it to {_OPTIONS_KEY} in the user's settings.")


def _unread_modes(layer: Layer) -> Iterator[Problem]:
    for option, modes in OPTIONS.items():
        for found in filter(None, (layer.get("pluginConfigs", name, "options", option) for name in PLUGIN_IDS)):
            if layer.scope is Scope.PROJECT:
                fix = "Move it to ~/.claude/settings.json. To load AGENTS.md for everyone, import it from CLAUDE.md."
                yield _ignored(found, "only user and managed settings may set it", fix)
            elif found.value not in list(modes):
                yield _ignored(found, "its value is unknown", f"Use one of {reasons.listed(list(modes))}.")


def _dead_exclude(project: Project, exclude: Setting) -> Iterator[Problem]:
    """Judged by form alone: a pattern for a file that only some machines have is no fault."""
    pattern = exclude.value.replace("\\", "/")
    if pattern.startswith("~/"):
        because, mended = "`~` is not expanded", "**" + pattern[1:]
    elif pattern and not paths.is_absolute(pattern) and not re.match(r"\*\*|[!{(]|[@+?*]\(", pattern):
        because, mended = "it is matched against absolute paths", "**/" + re.sub(r"^(?:\.\.?/)+", "", pattern)
    elif pattern.endswith("/") or _names_a_folder(project, exclude, pattern):
        because, mended = "it must match the file itself, not its folder", pattern.rstrip("/") + "/**"
    else:
        return
    message = f"{reasons.listed([pattern])} in `claudeMdExcludes` excludes nothing, because {because}."
    yield Problem(Code.IGNORED_SETTING, exclude.place, message, f"Write {reasons.listed([mended])}.")


def _names_a_folder(project: Project, exclude: Setting, pattern: str) -> bool:
    owner = paths.parent(paths.parent(exclude.layer.path))
    return pattern != "**/" and project.tree.is_folder(paths.join(owner, pattern.removeprefix("**/"))) and bool(pattern)
