"""The folders that Copilot CLI takes context from, its settings, and its hooks and MCP servers."""

import re
from typing import NamedTuple

from ctxtest.agents.copilot import AGENT
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_keys import near_key_problems, near_keys
from ctxtest.agents.kit.nodes import cannot_read, combine
from ctxtest.agents.kit.repository import marked_folder
from ctxtest.agents.kit.settings import hooks_and_servers, ignore_if_faulty, whole_file_ignored
from ctxtest.agents.kit.walk import FolderContents, WalkRules, by_path_parts, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, JsonFile, read_json
from ctxtest.formats.value_types import NULL, TEXTS, either, wrong_types
from ctxtest.graph import Assumption, Gap, Graph, Problem

PROJECT_FILES = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
"""Weakest first."""
_JSON = JsonDialect(comments=True, trailing_commas=True, blank_is_empty=True)
_SKILL_KEYS = dict.fromkeys(
    ("disabledSkills", "skillDirectories", "ignoredSkillsLocations"), either(TEXTS.wording, TEXTS, NULL)
)
_OTHER_KEYS = ("trustedFolders", "enabledPlugins", "extraKnownMarketplaces")


class Places(NamedTuple):
    """The folders that matter for one start."""

    cwd: str
    root: str
    """The nearest git root, or the start folder where there is none."""
    user: str
    upwards: tuple[str, ...]
    """Where skills are looked for, nearest first. Outside a repository this goes past `root`."""

    @property
    def ends(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.root, self.cwd)))

    @property
    def between(self) -> list[str]:
        return paths.upwards(self.cwd, self.root)[1:-1]


@cached
def locate(project: Project, cwd: str) -> Places:
    """Return the folders that matter when Copilot CLI starts in `cwd`."""
    root, upwards = marked_folder(project, cwd), project.machine.upwards(cwd)
    if (top := root or project.machine.home) in upwards:
        upwards = upwards[: upwards.index(top) + 1]
    user = project.machine.env.get("COPILOT_HOME") or paths.join(project.machine.home, ".copilot")
    return Places(cwd, root or cwd, project.machine.path_from(user, cwd, expands_home=False), tuple(upwards))


def folders_in_variable(project: Project, name: str, cwd: str) -> list[str]:
    """Return the folders that a variable lists with commas."""
    entries = (entry.strip() for entry in project.machine.env.get(name, "").split(","))
    return [project.machine.path_from(entry, cwd, expands_home=False) for entry in entries if entry]


def load_settings(project: Project, path: str) -> JsonFile:
    """Return a settings file. One key of the wrong type makes all of it void."""
    file = _read_settings(project, path)
    if any(wrong_types(file.values, _SKILL_KEYS)):
        return file._replace(values={})
    return file


@cached
def _read_settings(project: Project, path: str) -> JsonFile:
    """Return a settings file with its keys in camel case. The older snake case works too, and the later one wins."""
    file = read_json(project, path, _JSON)
    if not file.values:
        return file
    current = {re.sub(r"[A-Z]", r"_\g<0>", key).lower(): key for key in (*_SKILL_KEYS, *_OTHER_KEYS)}
    values = {current.get(key, key): value for key, value in file.values.items()}
    text = file.text
    for older, key in current.items():
        if older in file.values:
            text = text.replace(f'"{older}"', f'"{key}"')  # So that `place` finds its line.
    return file._replace(values=values, text=text)


def project_settings(project: Project, root: str) -> JsonFile:
    """Return the project's settings file whose `skillDirectories` counts. The local list replaces the shared one."""
    shared, local = (load_settings(project, paths.join(root, name)) for name in PROJECT_FILES)
    return shared if local.get("skillDirectories") is None else local


def settings_graph(project: Project, path: str) -> Graph:
    """Return what a settings file adds by itself: that it was read, and its faults."""
    file = _read_settings(project, path)
    if file.unreadable:  # Its keys bear on skills alone.
        return Graph(
            gaps=(Gap(cannot_read(project, path, file.unreadable), skills=True, removes=True),), configs=(path,)
        )
    graph = ignore_if_faulty(project, AGENT, file, _JSON)
    wrong = next(wrong_types(file.values, _SKILL_KEYS), None)
    if wrong is None:
        near = near_keys(file.values, _SKILL_KEYS, ("hooks", "mcpServers"))
        return graph._replace(problems=graph.problems + near_key_problems(AGENT, near, file.place))
    key = wrong.keys[0]
    problem = whole_file_ignored(
        AGENT, file.place(key), f"`{key}` is not {wrong.wording}", f"Make `{key}` {wrong.wording}."
    )
    return graph._replace(problems=(problem,))


def trusts_the_root(launch: Launch, places: Places) -> bool:
    """Return the user's recorded trust, or else the assumed answer."""
    if launch.machine.env.get("COPILOT_ALLOW_ALL") == "true":
        return True
    return is_trusted(launch.project, places.user, places.root) or launch.assume(Assumption.TRUST)


def is_trusted(project: Project, user: str, root: str) -> bool:
    """Return whether the user trusts the root. Trust in the start folder alone is not enough."""
    folders = load_settings(project, paths.join(user, "config.json")).strings("trustedFolders")
    machine = project.machine
    absolute = (machine.path_from(folder, root) for folder in folders if machine.is_absolute(folder))
    return any(paths.is_inside(root, project.tree.resolve(folder)) for folder in absolute)


def unused_project_keys(settings: JsonFile) -> Graph:
    """Return a problem for each key that works only in the user's settings."""
    problems = (
        Problem(
            Code.IGNORED_SETTING,
            settings.place(key),
            f"In prompt mode Copilot CLI ignores a project's `{key}`, so those skills are still listed.",
            "Set `disable-model-invocation: true` in each skill, or move the key to ~/.copilot/settings.json.",
            subject=key,
        )
        for key in ("disabledSkills", "ignoredSkillsLocations")
        if settings.strings(key)
    )
    return Graph(problems=tuple(problems))


@cached
def files_ending(project: Project, top: str, suffix: str) -> FolderContents:
    """Return the files below `top` with a suffix, broken links too. It skips hidden names and linked folders."""
    contents = walk(project, top, WalkRules(follows_links=False, skips_hidden=True))
    files = [path for path in contents.files + contents.dangling if path.lower().endswith(suffix)]
    return FolderContents(sorted(files, key=by_path_parts), [], contents.unreadable)


@cached
def runtimes(project: Project, user: str, root: str) -> Graph:
    """Return the hooks and MCP servers, which can add context that no static tool sees."""
    files = [
        *(paths.join(user, name) for name in ("settings.json", "mcp-config.json")),
        *files_ending(project, paths.join(user, "hooks"), ".json").files,
        *(paths.join(root, name) for name in (*PROJECT_FILES, ".mcp.json", ".github/mcp.json")),
        *files_ending(project, paths.join(root, ".github/hooks"), ".json").files,
    ]
    return combine(Graph(runtimes=hooks_and_servers(load_settings(project, path))) for path in files)
