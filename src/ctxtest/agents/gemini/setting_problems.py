"""What the settings files themselves add to a report: errors, keys with no effect, hooks and MCP servers."""

from collections.abc import Iterator
from itertools import product

from ctxtest.agents.gemini.json_file import JsonFile, read_json
from ctxtest.agents.gemini.settings import DEFAULT_NAME, PROJECT_FILE, Settings, as_strings, system_files
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Graph, Place, Problem, Reason, Runtime

_NAMES = ("context", "fileName")
_GATHERED = (("context", "includeDirectories"), ("skills", "disabled"))


def settings_report(project: Project, settings: Settings, cwd: str) -> Graph:
    system = [path for path in system_files(project, cwd) if project.tree.is_file(path)]
    own = Graph(
        problems=tuple(_root_names_missed(project, settings, cwd)),
        gaps=tuple(_doubtful_owners(project, system, cwd)),
        notes=tuple(
            f"Gemini CLI applies {project.display_path(path)} only if root owns it. That is assumed." for path in system
        ),
        refusal=_wrong_type(project, settings),
        configured_names=tuple(name for name in settings.names if name != DEFAULT_NAME),
    )
    return combine([*(_file_report(project, file.path) for file in settings.layers.files), own])


def _doubtful_owners(project: Project, system: list[str], cwd: str) -> Iterator[Gap]:
    """Return a gap for each system file that decides context from a place that a variable chose.

    Gemini CLI skips one that root does not own. Only root can make the usual folder, but any user can make another.
    """
    if not system:
        return
    usual = system_files(Project(project.tree, project.machine._replace(env={}), project.root), cwd)
    for path in system:
        keys = read_json(project, path).values
        if path not in usual and ("context" in keys or "skills" in keys):
            why = f"Gemini CLI applies {project.display_path(path)} only if root owns it, which is not checked."
            reason = Reason(
                Cause.UNREADABLE, why, f"Move its settings to {project.display_path(usual[1])}.", Place(path)
            )
            yield Gap(reason, instructions="context" in keys, skills="skills" in keys, removes=True)


def runtimes_in(file: JsonFile) -> tuple[Runtime, ...]:
    found: list[Runtime] = []
    for key, label in (("hooks", "{} hook"), ("mcpServers", "MCP server {}")):
        if isinstance(entries := file.get(key), dict):
            place = file.place(key)
            found += (Runtime(label.format(name), place) for name, value in entries.items() if value)
    return tuple(found)


@cached
def _file_report(project: Project, path: str) -> Graph:
    file = read_json(project, path)
    return file.graph._replace(problems=tuple(_ignored_keys(file)), runtimes=runtimes_in(file))


def _ignored_keys(file: JsonFile) -> Iterator[Problem]:
    names = as_strings(file.get(*_NAMES)) or []
    if lost := set(as_strings(file.get("contextFileName")) or ()) - {*names, DEFAULT_NAME}:
        message = f"Gemini CLI no longer reads contextFileName, so this does not make it load {min(lost)}."
        fix = 'Move the value to {"context": {"fileName": ...}}.'
        yield Problem(Code.IGNORED_SETTING, file.place("contextFileName"), message, fix)
    if pattern := next((name for name in names if "*" in name), None):
        message = f"context.fileName takes no patterns, so {pattern} loads nothing."
        fix = "List each file, or import the files from GEMINI.md."
        yield Problem(Code.IGNORED_SETTING, file.place(*_NAMES), message, fix)


def _wrong_type(project: Project, settings: Settings) -> Reason | None:
    """Gemini CLI only warns about these when it checks its settings, and crashes when it uses them."""
    files = settings.layers.files
    naming = [file for file in files if file.get(*_NAMES) is not None][-1:]
    for file, keys in [*((file, _NAMES) for file in naming), *product(files, _GATHERED)]:
        if file.get(*keys) and as_strings(file.get(*keys)) is None:
            why = f"{'.'.join(keys)} in {project.display_path(file.path)} holds something other than text."
            return Reason(Cause.INVALID, why, "Make it a list of strings.", file.place(*keys))
    return None


def _root_names_missed(project: Project, settings: Settings, cwd: str) -> Iterator[Problem]:
    if cwd == project.root or project.root == settings.home:
        return
    file = read_json(project, paths.join(project.root, PROJECT_FILE))
    names = {paths.normalize(name) for name in as_strings(file.get(*_NAMES)) or ()}
    if any(project.tree.is_file(paths.join(project.root, name)) for name in names.difference(settings.names)):
        message = "Gemini CLI reads settings from its start folder only, so from a subfolder these names do not load."
        fix = "Import the file from the root's GEMINI.md, which loads from every folder."
        yield Problem(Code.IGNORED_SETTING, file.place(*_NAMES), message, fix, harmless=True)
