"""GEMINI_SYSTEM_MD replaces the built-in prompt, and with it the list of skills."""

from ctxtest.agents.gemini.parts import cannot_read, leads_nowhere, withheld
from ctxtest.agents.gemini.settings import Settings, included_folder
from ctxtest.agents.kit.nodes import combine
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Reason, Scope, State

_SKILLS = "${AgentSkills}"


def prompt_file(settings: Settings) -> str | None:
    value = settings.layers.env.get("GEMINI_SYSTEM_MD", "").strip()
    if value.lower() in ("", "0", "false"):
        return None
    spelling = ".gemini/system.md" if value.lower() in ("1", "true") else value
    return included_folder(settings.workspace[0], settings.home, spelling)


def with_system_prompt(project: Project, settings: Settings, skills: Graph) -> Graph:
    path = prompt_file(settings)
    if path is None:
        return skills
    shown = project.display_path(path)
    if leads_nowhere(project, path) or project.tree.is_folder(path):
        why = f"GEMINI_SYSTEM_MD asks for {shown}, and there is no such file."
        return skills._replace(refusal=Reason(Cause.INVALID, why, "Create it, or unset the variable.", Place(path)))
    scope = Scope.PROJECT if path.startswith(project.root + "/") else Scope.USER
    node = Node(path, Kind.CONFIG_TEXT, scope, State.SENT, Reason(Cause.CONFIGURED, "GEMINI_SYSTEM_MD selects it."))
    try:
        text = project.tree.read(path).decode(errors="replace")
    except Unreadable as error:
        reason = cannot_read(project, path, error)
        gap = Gap(reason, skills=True, removes=True)
        return combine([Graph((withheld(node, reason, State.UNREADABLE),), gaps=(gap,)), skills])
    before, has_skills, after = text.partition(_SKILLS)
    if has_skills:
        rest = node._replace(text=Excerpt(after, ((0, 1 + before.count("\n")),)))
        return skills._replace(nodes=(node._replace(text=Excerpt(before)), *skills.nodes, rest))
    why = f"{shown} replaces the system prompt, and leaves out the list of skills."
    reason = Reason(Cause.EXCLUDED, why, f"Write {_SKILLS} in it.", Place(path))
    unlisted = (withheld(skill, reason) if skill.state is State.SENT else skill for skill in skills.nodes)
    return skills._replace(nodes=(node._replace(text=Excerpt(text)), *unlisted))
