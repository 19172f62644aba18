"""Instruction files and settings that look meant for Claude Code and do nothing, and why other files are not read."""

import re
from collections.abc import Iterator

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.agents_md import MODE_OPTIONS, PLUGIN_IDS
from ctxtest.agents.claude.imports import can_be_imported, format_import
from ctxtest.agents.claude.memory import is_usable_folder, memory_folder
from ctxtest.agents.claude.on_read import needs_read_below
from ctxtest.agents.claude.screening import exclude_matcher
from ctxtest.agents.claude.settings import NOT_FOR_PROJECTS, Layer, Setting, Settings, load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_keys import near_key_problems, near_keys
from ctxtest.agents.kit.near_misses import meant_instruction_file, misplaced
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Cause, Gap, Graph, Problem, Reason, Scope, WantedSetting
from ctxtest.wording import choices, shorten

_CLAUDE_NAMES = ("CLAUDE.md", "CLAUDE.local.md")
_CONTEXT_KEYS = (
    "autoMemoryDirectory",
    "autoMemoryEnabled",
    "claudeMdExcludes",
    "disableBundledSkills",
    "enabledPlugins",
    "extraKnownMarketplaces",
    "outputStyle",
    "skillListingBudgetFraction",
    "skillListingMaxDescChars",
    "skillOverrides",
)
_OTHER_KEYS = ("env", "hooks", "mcpServers", "pluginConfigs")
_NOT_FOR_THE_STATE_FILE = ("claudeMdExcludes", "outputStyle", "skillOverrides")
_MARKDOWN_EXTENSIONS = ("md", "mdc", "mdx", "markdown")


def misplaced_instructions(project: Project, path: str) -> Reason | None:
    """Return why a file that looks like a CLAUDE file or a rule is never read, or None for any other file."""
    meant = meant_instruction_file(project, AGENT, path, _CLAUDE_NAMES) or _meant_rule(project, path)
    return misplaced(project, AGENT, path, meant)


def _meant_rule(project: Project, path: str) -> str | None:
    """Return the rule that a file with the wrong extension, or in `.claude/rule`, was meant to be."""
    if "/.claude/rule" not in path and "/.claude/Rule" not in path:
        return None
    if path.endswith("/.claude/rules") and project.tree.is_file(path):
        return f"{path}/NAME.md"
    folder = paths.parent(path)
    stem, _, extension = paths.name_of(path).rpartition(".")
    if "/.claude/rules/" in path and extension != "md" and extension.lower() in _MARKDOWN_EXTENSIONS:
        meant = f"{folder}/{stem}.md"
        return None if project.tree.exists(meant) else meant  # Beside its `.md`, it is a copy for another tool.
    if folder.endswith(("/.claude/rule", "/.claude/Rules")) and extension == "md":
        return f"{paths.parent(folder)}/rules/{stem}.md"
    return None


def why_not_instructions(launch: Launch, path: str) -> Reason:
    """Return why a file that has no node and is no near miss does not reach Claude Code as instructions."""
    project = launch.project
    folder = _folder_served(path)
    if folder and not paths.is_inside(launch.cwd, folder):
        if paths.is_inside(folder, launch.cwd):
            return needs_read_below(project, folder)
        shown = project.display_path(folder)
        why = f"Claude Code reads the start folder and those above and below it. {shown} is none of these."
        return Reason(Cause.NOT_SEARCHED, why, f"Start in {shown}, or move the text to a folder above both.")
    if paths.is_inside(path, memory_folder(project, load_settings(launch))):
        return Reason(Cause.NOT_SEARCHED, "Of auto memory, only MEMORY.md loads.", "Move the text to MEMORY.md.")
    why = "Claude Code does not load this file by itself, and no file that it loads imports it."
    target = project.display_path(paths.join(launch.cwd, "CLAUDE.md"))
    if not can_be_imported(path):
        return Reason(Cause.NOT_IMPORTED, why, f"Move the text to {target}: this kind of file cannot be imported.")
    line = format_import(paths.relative(path, launch.cwd))
    return Reason(Cause.NOT_IMPORTED, why, f"Add the line `{line}` to {target}, outside code and comments.")


def _folder_served(path: str) -> str | None:
    """Return the folder whose instructions a file holds, or None unless it has a name that Claude Code reads."""
    owner, separator, _ = path.rpartition("/.claude/rules/")
    if separator and path.endswith(".md"):
        return owner or "/"
    if paths.name_of(path) in (*_CLAUDE_NAMES, "AGENTS.md"):
        return paths.parent(path).removesuffix("/.claude") or "/"
    return None


def check_settings(project: Project, settings: Settings) -> Graph:
    """Return the problems of instruction settings that are valid JSON and still do nothing."""
    problems: list[Problem] = []
    for layer in settings.layers:
        problems += _misplaced_keys(layer)
        problems += _unread_modes(layer)
        problems += near_key_problems(AGENT, near_keys(layer.data, _CONTEXT_KEYS, _OTHER_KEYS), layer.file.place)
    problems += _keys_in_state_file(settings.state)
    gaps = []
    for exclude in settings.strings("claudeMdExcludes"):
        try:
            exclude_matcher(project, exclude.value)
        except PatternTooLarge as error:
            why = f"A pattern in `claudeMdExcludes` {error}, so what it excludes is unknown."
            reason = Reason(Cause.UNREADABLE, why, "Split it into simpler patterns.", exclude.place)
            gaps.append(Gap(reason, instructions=True, removes=True))
        else:
            problems += _dead_exclude(project, exclude)
    return Graph(problems=tuple(problems), gaps=tuple(gaps))


def _ignored(setting: Setting, because: str, fix: str) -> Problem:
    message = f"Claude Code ignores `{setting.keys[-1]}` here, because {because}."
    return Problem(Code.IGNORED_SETTING, setting.place, message, fix, subject=".".join(setting.keys))


def _misplaced_keys(layer: Layer) -> Iterator[Problem]:
    text = layer.get("claudeMd")
    if text and layer.scope is not Scope.MANAGED:
        yield _ignored(text, "only managed settings may set it", "Move the text to a CLAUDE.md.")
    for name in NOT_FOR_PROJECTS:
        variable = layer.get("env", name)
        if variable and layer.scope is Scope.PROJECT:
            yield _ignored(variable, "a project may not set it", "Set it in the shell.")
    folder = layer.get("autoMemoryDirectory")
    if folder and not is_usable_folder(folder.value):
        yield _ignored(folder, "the path is relative", "Write an absolute path, or one that starts with `~/`.")
    option = layer.get("instructionFiles")
    if option:
        fix = f'Move it to `pluginConfigs["{PLUGIN_IDS[0]}"].options` in the user\'s settings.'
        yield _ignored(option, "it is a plugin's option", fix)


def _keys_in_state_file(state: JsonFile) -> Iterator[Problem]:
    for key in _NOT_FOR_THE_STATE_FILE:
        if state.get(key):
            message = f"Claude Code ignores `{key}` here, because .claude.json is no settings file."
            fix = "Move it to ~/.claude/settings.json."
            yield Problem(Code.IGNORED_SETTING, state.place(key), message, fix, subject=key)


def _unread_modes(layer: Layer) -> Iterator[Problem]:
    for option, modes in MODE_OPTIONS.items():
        for plugin in PLUGIN_IDS:
            setting = layer.get("pluginConfigs", plugin, "options", option)
            if setting is None:
                continue
            if layer.scope is Scope.PROJECT:
                fix = "Move it to ~/.claude/settings.json. To load AGENTS.md for everyone, import it from CLAUDE.md."
                yield _ignored(setting, "only user and managed settings may set it", fix)
            elif not isinstance(setting.value, str) or setting.value not in modes:
                values = choices([f"`{value}`" for value in modes])
                yield _ignored(setting, "its value is unknown", f"Use {values}.")


def _dead_exclude(project: Project, exclude: Setting) -> Iterator[Problem]:
    """Yield the problem of a pattern whose form defeats it. One for a file that only some machines have is no fault."""
    pattern = exclude.value.replace("\\", "/")
    if not pattern:
        return
    if pattern.startswith("~/"):
        because = "`~` is not expanded"
        corrected = "**" + pattern[1:]
    elif not paths.is_absolute(pattern) and not re.match(r"\*\*|[!{(]|[@+?*]\(", pattern):
        because = "it is matched against absolute paths"
        corrected = "**/" + re.sub(r"^(?:\.\.?/)+", "", pattern)
    elif pattern.endswith("/") or _names_a_folder(project, exclude, pattern):
        because = "it must match the file itself, not its folder"
        corrected = pattern.rstrip("/") + "/**"
    else:
        return
    message = f"`{shorten(pattern)}` in `claudeMdExcludes` excludes nothing, because {because}."
    fix = f"Write `{shorten(corrected)}`."
    wanted = WantedSetting(exclude.place.path, ("claudeMdExcludes",), corrected, old_item=exclude.value)
    yield Problem(Code.IGNORED_SETTING, exclude.place, message, fix, subject=pattern, wanted=wanted)


def _names_a_folder(project: Project, exclude: Setting, pattern: str) -> bool:
    owner = paths.parent(paths.parent(exclude.layer.path))
    return project.tree.is_folder(paths.join(owner, pattern.removeprefix("**/")))
