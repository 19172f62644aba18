"""The skills and commands of one plugin."""

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.extensions.commands import read_command_folder
from ctxtest.agents.claude.extensions.document import MAX_MARKDOWN_BYTES, MAX_SKILL_BYTES, Document, read_document
from ctxtest.agents.claude.extensions.folders import passes_link
from ctxtest.agents.claude.extensions.plugin import Plugin
from ctxtest.agents.claude.extensions.skill import Found, Origin, Skill, gathered, read_skill, skipped
from ctxtest.agents.claude.extensions.skill_folder import SKILL_FILE, plugin_skill_name, read_skill_folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Reason


@cached
def plugin_skills(project: Project, plugin: Plugin) -> Found:
    return _within_boundary(project, plugin, gathered(_skills_at(project, plugin, folder) for folder in plugin.skills))


@cached
def plugin_commands(project: Project, plugin: Plugin) -> Found:
    found = gathered(_commands_at(project, plugin, path) for path in plugin.commands)
    return _within_boundary(
        project, plugin, gathered([*(_unless_linked(project, at) for at in found.skills), Found((), found.rest)])
    )


def _unless_linked(project: Project, command: Skill) -> Found:
    if passes_link(project, command.path, command.origin.folder):
        return skipped(command.path, command.name, command.origin.scope, reasons.PLUGIN_LINK)
    return Found((command,))


def _skills_at(project: Project, plugin: Plugin, folder: str) -> Found:
    origin, path = Origin(folder, plugin.scope, plugin=plugin.prefix), paths.join(folder, SKILL_FILE)
    if not project.tree.exists(path):
        return Found() if plugin.skills == (plugin.root,) else read_skill_folder(project, origin)
    document = read_document(project, path, MAX_SKILL_BYTES)
    own_name = document.text("name") if isinstance(document, Document) else ""
    return read_skill(
        project, path, plugin_skill_name(origin, own_name or paths.name_of(folder)), origin, MAX_SKILL_BYTES
    )


def _commands_at(project: Project, plugin: Plugin, path: str) -> Found:
    if not project.tree.is_file(path):
        return read_command_folder(project, Origin(path, plugin.scope, True, plugin.prefix))
    origin = Origin(paths.parent(path), plugin.scope, True, plugin.prefix)
    name = f"{plugin.prefix}:{paths.name_of(path).removesuffix('.md')}"
    return read_skill(project, path, name, origin, MAX_MARKDOWN_BYTES) if path.endswith(".md") else Found()


def _within_boundary(project: Project, plugin: Plugin, found: Found) -> Found:
    def check(skill: Skill) -> Found:
        if paths.is_inside(project.tree.resolve(skill.path), plugin.boundary):
            return Found((skill,))
        why = f"A link leads this file out of {project.display_path(plugin.boundary)}, so Claude Code skips it."
        return skipped(skill.path, skill.name, plugin.scope, Reason(Cause.INVALID, why, "Copy it into the plugin."))

    return gathered([*map(check, dict.fromkeys(found.skills)), Found((), found.rest)])
