"""Google's Gemini CLI, started headless: what it loads, and why it never considers other files."""

import re
from collections.abc import Sequence

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.gemini.extensions import Extension, load_extensions
from ctxtest.agents.gemini.instructions import Loader, hidden_by_inner_git, with_system_prompt
from ctxtest.agents.gemini.on_read import after_reads, needs_touch, within_reach
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Settings, load_settings, settings_graph, trust
from ctxtest.agents.gemini.skills import list_skills
from ctxtest.agents.gemini.subagents import PROJECT_FOLDER, list_subagents
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_misses import (
    meant_instruction_file,
    meant_skill_file,
    misplaced,
    skill_outside_folders,
    skills_folder_around,
)
from ctxtest.agents.kit.near_shapes import has_description, unread_rule
from ctxtest.agents.kit.nodes import apply_refusal, combine, without_linked_repeats
from ctxtest.agents.kit.plugins import LocalPlugin
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.untracked import left_in_main_checkout
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Assumption, Cause, Graph, Reason, State

_LOCAL_NAME = "GEMINI.local.md"
"""Other agents have such a file, so people write one for Gemini CLI too."""


def discover(launch: Launch) -> Graph:
    """Return what Gemini CLI has after it reads `launch.touching`, in the order of its request."""
    if launch.moment.subagent is None:
        return _discover_main(launch)
    from ctxtest.agents.gemini.moments import in_subagent

    return in_subagent(launch, launch.moment.subagent, _discover_main)


def _discover_main(launch: Launch) -> Graph:
    project = launch.project
    graph, _ = _if_trusted(project, launch.cwd, launch.touching, launch.plugins)
    if not graph.refusal:  # Trust would not fix a refusal, so nobody is asked.
        graph = combine([graph, trust(launch, load_settings(project, launch.cwd))])
    return without_linked_repeats(project, _without_harmless_misses(apply_refusal(graph)))


@cached
def _if_trusted(
    project: Project, cwd: str, touching: tuple[str, ...], plugins: tuple[LocalPlugin, ...]
) -> tuple[Graph, Loader]:
    """Return what a session has if it starts at all, and its loader, which callers must not load more with."""
    launch = Launch(project, cwd, touching=touching, plugins=plugins)
    settings = load_settings(project, cwd)
    extensions, about_extensions = _extensions(launch, settings)
    subagents = list_subagents(project, settings, extensions)
    loader = Loader(project, settings)
    graph = combine(
        [
            settings_graph(project, settings),
            about_extensions,
            with_system_prompt(project, settings, subagents, list_skills(project, settings, extensions)),
            loader.at_start(extensions),
            after_reads(launch, loader),
            hidden_by_inner_git(project, settings),
            left_in_main_checkout(project, AGENT, cwd),
        ]
    )
    return graph, loader


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    """Return the instruction files that some read could add."""
    _, loader = _if_trusted(launch.project, launch.cwd, (), launch.plugins)
    return within_reach(launch.project, loader, folders)


def _extensions(launch: Launch, settings: Settings) -> tuple[list[Extension], Graph]:
    """Return the extensions and what their manifests add. One of the project stands in for a copy on this machine."""
    extensions, graph = load_extensions(launch.project, settings)
    if not launch.plugins:
        return extensions, graph
    from ctxtest.agents.gemini.local_plugins import install

    own, problems = install(launch.project, launch.plugins)
    names = {each.name for each in own}
    others = [each for each in extensions if each.name not in names]
    manifests = [each.graph for each in own if each.graph.gaps or not each.barred]
    return own + others, combine([graph, *manifests, Graph(problems=problems)])


def _without_harmless_misses(graph: Graph) -> Graph:
    """Return `graph` without the problems of failed imports whose files arrive by another way."""
    if not graph.problems:
        return graph
    sent = {node.path for node in graph.nodes if node.state is State.SENT}
    misses = [node for node in graph.nodes if node.state is State.IGNORED and node.imported_by and node.path in sent]
    harmless = {(node.imported_by, node.reason.why) for node in misses}
    return graph._replace(problems=tuple(each for each in graph.problems if (each.place, each.message) not in harmless))


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why a file that has no node is not read."""
    project = launch.project
    settings = load_settings(project, launch.cwd)
    reason = near_miss(project, path)
    if reason:
        return reason
    if paths.name_of(path) == SKILL_FILE:
        return skill_outside_folders(project, AGENT, path) or _unread_skill(launch, path)
    for name in settings.names:
        if path.endswith(f"/{name}"):
            return _unread_instructions(project, settings, path.removesuffix(f"/{name}") or "/")
    if f"/{PROJECT_FOLDER}/" in path:
        why = f"Gemini CLI takes subagents only from its start folder's {PROJECT_FOLDER}/*.md, and skips _*.md."
        return Reason(Cause.NOT_SEARCHED, why, f"Move or rename it to {PROJECT_FOLDER}/NAME.md in the start folder.")
    if path.endswith("/.gemini/system.md"):
        why = "Gemini CLI reads .gemini/system.md only in its start folder, and only when GEMINI_SYSTEM_MD is set."
        return Reason(Cause.NOT_SEARCHED, why, "Set GEMINI_SYSTEM_MD=1, or move the text into GEMINI.md.")
    return _unlisted_name(launch, path)


def _unlisted_name(launch: Launch, path: str) -> Reason:
    project = launch.project
    shown = project.display_path(path)
    why = f"Gemini CLI does not read {shown}: it takes only GEMINI.md, listed names and their imports."
    if launch.cwd != project.root and paths.name_of(path) in load_settings(project, project.root).names:
        why += " The root's .gemini/settings.json lists the name, but settings come from the start folder only."
    for folder in paths.upwards(launch.cwd, project.root):
        if paths.is_inside(path, folder):
            importer = project.display_path(paths.join(folder, DEFAULT_NAME))
            fix = f"Add the line `@./{paths.relative(path, folder)}` to {importer}, or move the text there."
            return Reason(Cause.NOT_SEARCHED, why, fix)
    return Reason(Cause.NOT_SEARCHED, why, "Move the text into GEMINI.md.")


def _unread_instructions(project: Project, settings: Settings, folder: str) -> Reason:
    if any(paths.is_inside(folder, each) for each in settings.workspace):
        return needs_touch(project, folder)
    shown = project.display_path(folder)
    why = f"{shown} is neither below the start folder, nor between it and its repository's root."
    return Reason(Cause.NOT_SEARCHED, why, f"Start Gemini CLI in {shown}, or add it to context.includeDirectories.")


def _unread_skill(launch: Launch, path: str) -> Reason:
    """Return why a SKILL.md that is inside a skills folder is not read."""
    project = launch.project
    owner, relative_path = skills_folder_around(AGENT, path) or (project.root, "")
    skills = paths.relative(path.removesuffix(f"/{relative_path}"), owner)
    if owner == launch.cwd:
        why = f"Gemini CLI looks one folder deep in {skills}, and skips node_modules and names that start with a dot."
        return Reason(Cause.NOT_SEARCHED, why, f"Move the skill to {skills}/NAME/{SKILL_FILE}.")
    where = "the root" if owner == project.root else project.display_path(owner)
    why = "Gemini CLI takes project skills from its start folder only, not from a folder above or below it."
    return Reason(Cause.NOT_SEARCHED, why, f"Start it in {where}, or link the skill into the start folder's {skills}.")


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant for Gemini CLI is never read, or None for any other file."""
    meant = meant_skill_file(project, AGENT, path) or _meant_instructions(project, path)
    reason = misplaced(project, AGENT, path, meant or _meant_subagent(project, path))
    reason = reason or unread_rule(project, AGENT, path, ".gemini", "Import each from GEMINI.md with an @ line.")
    if reason is None:
        return None
    start_folder = paths.parent(meant) if meant else path.rpartition("/.gemini/")[0]
    return None if _arrives(project, path, start_folder or "/") else reason


def _meant_subagent(project: Project, path: str) -> str | None:
    """Return where a subagent should be that is in `.gemini/agent`, or below the top level of `.gemini/agents`."""
    if "/.gemini/agent" not in path or not path.endswith(".md"):
        return None
    found = re.fullmatch(r"(.*)/\.gemini/(?:agent|agents/[^_.].*)/([^/]+)", path)
    if found is None or not has_description(project, path):
        return None
    meant = f"{found[1]}/{PROJECT_FOLDER}/{found[2]}"
    return None if project.tree.exists(meant) else meant


def _meant_instructions(project: Project, path: str) -> str | None:
    meant = meant_instruction_file(project, AGENT, path, (DEFAULT_NAME, _LOCAL_NAME))
    if meant is None or paths.parent(path) == load_settings(project, project.root).user_folder:
        return None
    return paths.join(paths.parent(meant), DEFAULT_NAME)


def _arrives(project: Project, path: str, start_folder: str) -> bool:
    """Return whether a file is sent all the same: by a listed name, a link or an import."""
    names = load_settings(project, project.root).names
    if any(path.endswith(f"/{name}") for name in names if name != DEFAULT_NAME):
        return True
    resolve = project.tree.resolve
    graph = discover(Launch(project, resolve(start_folder), [Assumption.TRUST]))
    return any(resolve(node.path) == resolve(path) for node in graph.nodes if node.state is State.SENT)
