"""Where Cline looks. Rules come from the start folder, and all else of a project from its Git root."""

from typing import NamedTuple

from ctxtest.agents.cline import AGENT
from ctxtest.agents.kit.repository import is_repository
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.json_file import JsonDialect, JsonFile, read_json
from ctxtest.graph import Scope

RULE_PLACES = ("AGENTS.md", ".clinerules", ".cline/rules")
_SETTINGS = {"global-settings.json": "CLINE_GLOBAL_SETTINGS_PATH", "cline_mcp_settings.json": "CLINE_MCP_SETTINGS_PATH"}
ONEDRIVE_VARIABLES = ("OneDrive", "OneDriveConsumer", "OneDriveCommercial")


class Source(NamedTuple):
    """A file or folder that Cline looks at. It need not exist."""

    path: str
    scope: Scope


@cached
def git_root(project: Project, cwd: str) -> str:
    """Return the top of the checkout, or `cwd` outside Git."""
    marked = holding(project, project.machine.upwards(cwd), (".git",))
    return next((folder for folder in marked if is_repository(project, folder)), cwd)


def user_folder(project: Project) -> str:
    """Return `$CLINE_DIR`, or `~/.cline`."""
    return _variable(project, "CLINE_DIR") or _in_home(project, ".cline")


def settings_files(project: Project) -> list[JsonFile]:
    """Return the user's general settings, and then those of MCP servers. A project has neither."""
    data = _variable(project, "CLINE_DATA_DIR") or f"{user_folder(project)}/data"
    found = [_variable(project, variable) or f"{data}/settings/{name}" for name, variable in _SETTINGS.items()]
    return [read_json(project, path, JsonDialect()) for path in found]


def rule_sources(project: Project, cwd: str) -> tuple[Source, ...]:
    """Return the files and folders of rules, weakest first."""
    user = [_in_home(project, ".agents/AGENTS.md"), f"{user_folder(project)}/rules"]
    user += [_in_home(project, "Cline/Rules"), _in_home(project, "Documents/Cline/Rules")]
    drives = [_variable(project, name) for name in ONEDRIVE_VARIABLES]
    user += [f"{drive}/Documents/Cline/Rules" for drive in drives if drive]
    return _sources(project, [paths.join(cwd, name) for name in RULE_PLACES], user, _managed(project, cwd, "rules.md"))


def skill_sources(project: Project, root: str) -> tuple[Source, ...]:
    """Return the skills folders, weakest first."""
    own = [paths.join(root, name) for name in reversed(AGENT.skill_folders)]
    user = [f"{user_folder(project)}/skills", _in_home(project, ".agents/skills")]
    return _sources(project, own, user, _managed(project, root, "skills"))


def subagent_sources(project: Project, root: str) -> tuple[Source, ...]:
    """Return the folders of subagents, strongest first."""
    return _sources(project, [paths.join(root, ".cline/agents")], [f"{user_folder(project)}/agents"], [])


def program_folders(project: Project, root: str, name: str) -> list[str]:
    """Return the folders whose entries Cline runs, for the name `hooks` or `plugins`."""
    folders = [paths.join(root, f".cline/{name}"), f"{user_folder(project)}/{name}"]
    folders.append(_in_home(project, f"Documents/Cline/{name.title()}"))
    folders.append(paths.join(root, ".clinerules/hooks") if name == "hooks" else _in_home(project, ".agents/plugins"))
    return list(dict.fromkeys(folders))


def _managed(project: Project, folder: str, name: str) -> list[str]:
    """Return `name` in each subfolder of `.cline` that a `managed.json` marks as an organization's."""
    own = paths.join(folder, ".cline")
    subfolders = [f"{own}/{entry}" for entry in sorted(project.inventory.listing(own))]
    marks = [read_json(project, f"{subfolder}/managed.json", JsonDialect()) for subfolder in subfolders]
    return [f"{paths.parent(mark.path)}/{name}" for mark in marks if mark.exists and not mark.fault]


def _sources(project: Project, own: list[str], user: list[str], managed: list[str]) -> tuple[Source, ...]:
    present = [path for path in dict.fromkeys((*own, *user, *managed)) if project.tree.is_present(path)]
    return tuple(Source(path, Scope.USER if path in user else Scope.PROJECT) for path in present)


def _in_home(project: Project, relative_path: str) -> str:
    return paths.join(project.machine.home, relative_path)


def _variable(project: Project, name: str) -> str | None:
    value = project.machine.env.get(name, "").strip()
    return project.machine.path_from(value, project.root, expands_home=False) if value else None
