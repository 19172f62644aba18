"""What extends Claude Code beyond its instructions: skills, commands, plugins, subagents, output styles and hooks.

Many projects have no skills, plugins, subagents or styles, so each of those modules is imported only where it has work.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.binary_files import is_refused
from ctxtest.agents.claude.extension_files import (
    KINDS,
    MANIFEST,
    Plugin,
    SearchedFolder,
    Subagents,
    folders_by_precedence,
    has_skills_folder,
    own_folders,
    project_folders,
)
from ctxtest.agents.claude.screening import Screen
from ctxtest.agents.claude.settings import Settings, read_config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_misses import meant_skill_file, misplaced, skill_outside_folders
from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.kit.settings import HOOK, MCP_SERVER, runtimes_under
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.files.tree import Unreadable
from ctxtest.formats.json_file import JsonFile
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Cause, Graph, Place, Reason, Runtime, Scope

if TYPE_CHECKING:
    from ctxtest.agents.claude.skills import StartingSkills

_OTHER_FORMATS = ("yaml", "yml", "json", "toml", "txt", "mdc", "mdx", "markdown")
_MISSPELT_FOLDERS = {
    "command": "commands",
    "agent": "agents",
    "subagents": "agents",
    "output-style": "output-styles",
    "output_styles": "output-styles",
}


def discover(launch: Launch, settings: Settings, instructions: Graph) -> Graph:
    """Return the extensions that Claude Code has after it starts and reads `launch.touching`, in the order sent."""
    plugins, plugin_graph = plugins_of(launch, settings)
    subagent_folders = folders_by_precedence(launch, settings, "agents", plugins)
    subagents = _subagents(launch, settings, subagent_folders)
    first_skills = later_skills = faults = Graph()
    if launch.touching or subagent_folders or _may_start_with_skills(launch, settings, plugins):
        from ctxtest.agents.claude.skills import skills_after_reads

        skills = _starting_skills(launch, settings, plugins, subagents)
        first_skills = skills.graph
        later_skills = skills_after_reads(launch, settings, skills, skill_reads(launch, settings))
        faults = _subagent_faults(launch.project, subagent_folders, skills, instructions)
    attribution, language = _setting_text(launch, settings)
    style_and_subagents = [combine([_styles(launch, settings, plugins), language]), subagents.listing]
    if settings.flag("CLAUDE_CODE_DISABLE_ATTACHMENTS"):
        style_and_subagents.reverse()
    return combine(
        [
            attribution,
            subagents.first_prompt,
            *style_and_subagents,
            first_skills,
            subagents.system_prompt,
            later_skills,
            faults,
            plugin_graph,
            *_plugins_left_above(launch, settings),
            _runtimes(launch, settings, plugins),
        ]
    )


def reach(launch: Launch, settings: Settings, folders: Sequence[str]) -> Graph:
    """Return the skills that reading some file could add."""
    plugins, _ = plugins_of(launch, settings)
    holders = list(compress(folders, cached_map(launch.project, has_skills_folder, folders)))
    if not holders and not _may_start_with_skills(launch, settings, plugins):
        return Graph()
    from ctxtest.agents.claude.skills import skills_within_reach

    subagents = _subagents(launch, settings, folders_by_precedence(launch, settings, "agents", plugins))
    return skills_within_reach(launch, settings, _starting_skills(launch, settings, plugins, subagents), holders)


def _may_start_with_skills(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> bool:
    return bool(plugins) or any(own_folders(launch, settings, kind) for kind in ("skills", "commands", "workflows"))


def _starting_skills(
    launch: Launch, settings: Settings, plugins: Sequence[Plugin], subagents: Subagents
) -> "StartingSkills":
    from ctxtest.agents.claude.skill_budget import read_policy
    from ctxtest.agents.claude.skills import starting_skills

    return starting_skills(launch, settings, plugins, read_policy(launch.project, settings, subagents.no_skill_tool))


def why_no_agent_tool(launch: Launch, settings: Settings) -> Reason | None:
    """Return why the main agent cannot start subagents, or None if it can."""
    plugins, _ = plugins_of(launch, settings)
    return _subagents(launch, settings, folders_by_precedence(launch, settings, "agents", plugins)).no_agent_tool


def skill_reads(launch: Launch, settings: Settings) -> list[str]:
    """Return the reads that can add skills. Paths count as written, and a read that is refused adds nothing."""
    written = map(paths.normalize, launch.touching)
    inside = [path for path in written if path != launch.cwd and paths.is_inside(path, launch.cwd)]
    screen = Screen(launch, settings)
    return [path for path in inside if not is_refused(path) and not screen.denial(path)]


def plugins_of(launch: Launch, settings: Settings) -> tuple[tuple[Plugin, ...], Graph]:
    """Return the plugins of a launch, and the graph of their problems and gaps."""
    # Of the project's skills folders, only the start folder's own can hold plugins.
    scopes = {paths.join(settings.config_dir, "skills"): Scope.USER}
    scopes.setdefault(paths.join(launch.cwd, ".claude/skills"), Scope.PROJECT)
    roots = [(root, scope) for folder, scope in scopes.items() for root in _plugin_roots(launch.project, folder)]
    is_named = settings.value("enabledPlugins") or settings.env.get("CLAUDE_CODE_PLUGIN_DIRS")
    if not roots and not launch.plugins and not is_named:
        return (), Graph()
    from ctxtest.agents.claude.plugins import find_plugins

    return find_plugins(launch, settings, roots)


def _plugins_left_above(launch: Launch, settings: Settings) -> Iterator[Graph]:
    above = project_folders(launch.project, launch.cwd)[1:]
    for folder in holding(launch.project, above, (".claude/settings.json",)):
        file = read_config(launch.project, paths.join(folder, ".claude/settings.json"))
        if file and file.get("enabledPlugins"):
            from ctxtest.agents.claude.plugins import plugins_left_above

            yield plugins_left_above(launch, settings, folder)


@cached
def _plugin_roots(project: Project, skills_folder: str) -> list[str]:
    entries = [paths.join(skills_folder, name) for name in project.inventory.listing(skills_folder)]
    return [entry for entry in entries if project.tree.exists(paths.join(entry, MANIFEST))]


def _subagents(launch: Launch, settings: Settings, folders: tuple[SearchedFolder, ...]) -> Subagents:
    if not folders:
        return Subagents()
    from ctxtest.agents.claude.subagents import find_subagents

    return find_subagents(launch, settings, folders)


def _subagent_faults(
    project: Project, folders: tuple[SearchedFolder, ...], skills: "StartingSkills", instructions: Graph
) -> Graph:
    if not folders and not skills.has_forks:
        return Graph()
    from ctxtest.agents.claude.subagent_faults import subagent_faults

    return subagent_faults(project, folders, skills, instructions)


def _setting_text(launch: Launch, settings: Settings) -> tuple[Graph, Graph]:
    """Return what `attribution` and what `language` add to the prompt."""
    if not settings.value("attribution") and not settings.value("language"):
        return Graph(), Graph()
    from ctxtest.agents.claude.setting_text import attribution, language

    return attribution(launch.project, settings), language(settings)


def _styles(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> Graph:
    folders = folders_by_precedence(launch, settings, "output-styles", plugins)
    if not folders:
        return Graph()
    from ctxtest.agents.claude.styles import find_styles

    return find_styles(launch.project, settings, folders)


# Hooks and MCP servers


def _runtimes(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> Graph:
    """Return the hooks and MCP servers, which may add context that no static tool sees."""
    if settings.bare_mode:
        return Graph()
    project = launch.project
    roots = [plugin.root for plugin in plugins if not plugin.off]
    manifests = [paths.join(root, MANIFEST) for root in roots]

    scopes = _hook_scopes(settings)
    hook_files = [layer.file for layer in settings.layers if layer.scope in scopes]
    if Scope.USER in scopes:
        hook_files += _existing(project, [paths.join(root, "hooks/hooks.json") for root in roots] + manifests)
    runtimes = [runtime for file in hook_files for runtime in runtimes_under(file, HOOK, "hooks")]

    mcp_folders = holding(project, launch.machine.upwards(launch.cwd), (".mcp.json",))
    mcp_paths = [paths.join(folder, ".mcp.json") for folder in (*mcp_folders, *roots)]
    mcp_files = _existing(project, [*mcp_paths, paths.join(settings.managed_dir, "managed-mcp.json"), *manifests])
    for file in (*mcp_files, settings.state):
        runtimes += _servers_in(project, file.path)
    runtimes += runtimes_under(settings.state, MCP_SERVER, "projects", settings.checkout.project_root, "mcpServers")
    return Graph(runtimes=tuple(runtimes), configs=tuple(file.path for file in mcp_files))


def _hook_scopes(settings: Settings) -> Sequence[Scope]:
    """Return the scopes whose hooks run. `disableAllHooks` outside managed settings spares the managed hooks."""
    disabled = settings.value("disableAllHooks")
    if disabled and disabled.value:
        return [] if disabled.layer.scope is Scope.MANAGED else [Scope.MANAGED]
    managed_only = settings.value("allowManagedHooksOnly", scopes=[Scope.MANAGED])
    return [Scope.MANAGED] if managed_only and managed_only.value else list(Scope)


def _existing(project: Project, candidates: Sequence[str]) -> list[JsonFile]:
    files = [read_config(project, path) for path in dict.fromkeys(candidates)]
    return [file for file in files if file]


@cached
def _servers_in(project: Project, path: str) -> list[Runtime]:
    file = read_config(project, path)
    return list(runtimes_under(file, MCP_SERVER, "mcpServers")) if file else []


# Files that have no node


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant as an extension is never read, or None for any other file.

    Skills that lie too deep in a skills folder, or loose in it, have nodes, since they are found on the way.
    """
    if "/.claude/" not in path:
        return None
    if not path.lower().endswith(".md"):
        return _wrong_format(project, path)
    holder, _, relative_path = path.rpartition("/.claude/")
    if relative_path == SKILL_FILE:
        why = "Claude Code reads no skill directly in .claude."
        return Reason(Cause.MISPLACED, why, "Move it to .claude/skills/NAME/SKILL.md.")
    folder, _, inside = relative_path.partition("/")
    kind = _MISSPELT_FOLDERS.get(folder.lower(), folder.lower())
    if kind == "skills" or kind not in KINDS:
        return misplaced(project, AGENT, path, meant_skill_file(project, AGENT, path))
    if folder != kind:
        return misplaced(project, AGENT, path, f"{holder}/.claude/{kind}/{inside}")
    if not path.endswith(".md"):
        why = f"In .claude/{kind}, Claude Code reads only names that end in lower-case `.md`."
        return Reason(Cause.MISPLACED, why, "Rename the file.", meant=f"{path[:-3]}.md")
    return None


def _wrong_format(project: Project, path: str) -> Reason | None:
    """Return why a packed skill, or a subagent or a command that is no Markdown, is never read. Else None."""
    folder = paths.parent(path)
    stem, _, extension = paths.name_of(path).rpartition(".")
    if folder.endswith("/.claude/skills") and extension in ("skill", "zip"):
        if project.tree.exists(paths.join(folder, stem)):
            return None
        return Reason(Cause.MISPLACED, "Claude Code does not unpack a skill.", f"Unpack it to .claude/skills/{stem}.")
    if not folder.endswith(("/.claude/agents", "/.claude/commands")) or extension not in _OTHER_FORMATS:
        return None
    if project.tree.exists(paths.join(folder, f"{stem}.md")):
        return None
    try:
        has_description = re.search(r"""(?m)^ {0,4}"?description"? ?[:=]""", read_text(project, path, UTF8))
    except Unreadable:
        return None
    why = f"In .claude/{paths.name_of(folder)}, Claude Code reads only `.md` files."
    return Reason(Cause.MISPLACED, why, f"Write it as {stem}.md, with frontmatter.") if has_description else None


def why_unread(launch: Launch, path: str) -> Reason | None:
    """Return why a file that looks like an extension is not one here, or None if it does not look like one."""
    reason = near_miss(launch.project, path)
    if reason:
        return reason
    holder, _, relative_path = path.rpartition("/.claude/")
    kind, _, inside = relative_path.partition("/")
    if holder and kind in KINDS:
        return _why_wrong_file(launch.project, holder, kind, inside) or _why_not_searched(launch, holder, kind)
    if paths.name_of(path) == SKILL_FILE:
        return skill_outside_folders(launch.project, AGENT, path)
    return None


def _why_wrong_file(project: Project, holder: str, kind: str, inside: str) -> Reason | None:
    """Return why a file at `inside` in a folder of this kind is never read, or None if it has a name that is."""
    skill_name, _, inside_skill = inside.partition("/")
    if kind == "skills" and inside_skill != SKILL_FILE:
        skill_file = f"{holder}/.claude/skills/{skill_name}/{SKILL_FILE}"
        why = f"Claude Code lists only a skill's {SKILL_FILE}. Its other files arrive if the model reads them."
        place = Place(skill_file) if project.tree.exists(skill_file) else None
        return Reason(Cause.NOT_LISTED, why, "Move what the model must always know to CLAUDE.md.", place)
    if not inside.endswith(".md"):
        return Reason(Cause.NOT_SEARCHED, f"In .claude/{kind}, Claude Code reads only `.md` files.", "Rename the file.")
    return None


def _why_not_searched(launch: Launch, holder: str, kind: str) -> Reason:
    """Return why the `.claude` of the folder `holder` gives nothing from this start folder."""
    project = launch.project
    shown = project.display_path(holder)
    ways = f"Claude Code in {shown}, or move it to .claude/{kind} in the start folder or at the root."
    if kind == "skills" and holder != launch.cwd and paths.is_inside(holder, launch.cwd):
        why = f"Claude Code lists this skill only after it reads a file in {shown}."
        return Reason(Cause.NEEDS_TOUCH, why, f"To have it from the start, start {ways}")
    searched = project_folders(project, launch.cwd)
    top = _folder_in_words(project, searched[-1]) if searched else "the home folder"
    why = (
        f"Claude Code looks for {kind} from the start folder up to {top}, "
        f"so not in {_folder_in_words(project, holder)}."
    )
    return Reason(Cause.NOT_SEARCHED, why, f"Start {ways}")


def _folder_in_words(project: Project, folder: str) -> str:
    shown = project.display_path(folder)
    return "the root" if shown == "." else shown
