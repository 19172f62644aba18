"""Skills, of which the model gets only the names, and subagents. Both come from the Git root."""

from ctxtest.agents.cline import AGENT, places
from ctxtest.agents.cline.documents import last_of_each_name, read_document
from ctxtest.agents.kit.near_shapes import misshapen_skills, with_ignored_manual_marks
from ctxtest.agents.kit.nodes import as_conditional, combine, dangling, ignored, switched_off, unreadable
from ctxtest.agents.kit.skills import (
    SKILL_FILE,
    Rejected,
    folder_name_of,
    listed,
    loses_name,
    missing_field,
    one_for_each_name,
    rejected,
)
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE, locale_order
from ctxtest.formats.json_file import JsonDialect, read_json
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, SharedCause, State

ONLY_AT_ROOT = Reason(
    Cause.NOT_SEARCHED,
    "Cline takes a project's skills only from the Git root, wherever it starts.",
    "Link the skill's folder into the root's .agents/skills.",
)
_LISTED = Reason(Cause.DISCOVERED, "Cline lists its name for the model.")
_NAME_ALONE = Reason(
    Cause.NOT_LISTED,
    "Cline lists a skill by its name alone, with no description. The body arrives when the skill is used.",
    "Say in AGENTS.md when to use the skill.",
)


@cached
def skills(project: Project, root: str) -> Graph:
    """Return the skills for any start folder of a checkout."""
    sources = [skills_in(project, *source) for source in places.skill_sources(project, root)]
    graph = last_of_each_name(project, sources, lambda loser, winner: loses_name(project, AGENT, loser, winner))
    graph = combine([graph, _plugin_skills(project, root)])
    settings = places.settings_files(project)[0]
    if "skills" in settings.strings("disabledTools"):
        why = "disabledTools turns off the tool through which Cline offers skills."
        return switched_off(
            graph, Reason(Cause.EXCLUDED, why, "Remove skills from it.", settings.place("disabledTools"))
        )
    return with_ignored_manual_marks(project, AGENT, graph, "Make it a workflow, in .clinerules/workflows.")


@cached
def skills_in(project: Project, top: str, scope: Scope) -> Graph:
    """Return the skills of one folder. A folder that two links lead to counts twice, under both names."""
    if project.tree.is_dangling(top):
        return dangling(project, top, Kind.SKILL, scope)
    try:
        names = project.tree.listing(top)
    except Unreadable as error:
        return unreadable(project, top, Kind.SKILL, scope, error)
    parts = []
    for name in names:
        entry = f"{top}/{name}"
        path = entry if name == SKILL_FILE and not project.tree.is_link(entry) else f"{entry}/{SKILL_FILE}"
        if project.tree.is_dangling(entry):
            parts.append(dangling(project, entry, Kind.SKILL, scope, name))
        elif project.tree.is_dangling(path):
            parts.append(dangling(project, path, Kind.SKILL, scope, name))
        elif project.tree.exists(path) and not project.tree.is_folder(path):
            parts.append(_read_skill(project, path, scope))
    return combine([*parts, misshapen_skills(project, AGENT, top, scope)])


def _read_skill(project: Project, path: str, scope: Scope) -> Graph:
    try:
        document = read_document(project, path)
        name = document.text("name") or folder_name_of(path).strip(WHITESPACE)
        document.text("description")  # It is never sent, yet a wrong type drops the skill.
        turned_off = document.turned_off(path)
        if not document.body.text.strip(WHITESPACE):
            raise Rejected("it has no text below its frontmatter", "Write the skill's instructions there.")
    except Unreadable as error:
        return unreadable(project, path, Kind.SKILL, scope, error)
    except Rejected as error:
        return rejected(project, AGENT, path, Kind.SKILL, scope, folder_name_of(path), error)
    if ":" in name:  # It passes for a plugin's skill, which is listed in lower case.
        name = name.lower()
    if turned_off:
        return ignored(path, Kind.SKILL, scope, turned_off, name)
    rest = (Omission(1, None, _NAME_ALONE),)
    return Graph((Node(path, Kind.SKILL, scope, State.SENT, _LISTED, omissions=rest, name=name, body=document.body),))


def _plugin_skills(project: Project, root: str) -> Graph:
    """Return the skills that plugins hold, as conditional: whether a plugin loads is not modelled."""
    nodes = []
    for folder in places.program_folders(project, root, "plugins"):
        scope = Scope.PROJECT if folder == paths.join(root, ".cline/plugins") else Scope.USER
        for name in project.inventory.listing(folder):
            owner = read_json(project, f"{folder}/{name}/plugin.json", JsonDialect()).get("name")
            for node in skills_in(project, f"{folder}/{name}/skills", scope).nodes:
                nodes.append(node._replace(name=f"{owner}:{node.name}") if owner else node)
    why = "Cline lists it if its plugin is valid and turned on, which is not checked."
    return as_conditional(Graph(tuple(nodes)), Reason(Cause.CONFIGURED, why, "Link it into .agents/skills."))


def skills_below_root(project: Project, cwd: str, listed_skills: Graph) -> Graph:
    """Return the skills of a subfolder, which Cline never lists. Only those in its own folders were meant for it."""
    names = {node.name for node in listed_skills.nodes}
    fix = "Link each skill's folder into the root's .agents/skills."
    shared = SharedCause(Place(project.root), ONLY_AT_ROOT.why, fix, subject="cline below")
    parts = []
    for folder in AGENT.skill_folders:
        is_shared = folder.partition("/")[0] not in AGENT.own_folders
        found = skills_in(project, paths.join(cwd, folder), Scope.PROJECT).nodes
        lost = tuple(node for node in found if node.state is State.SENT and node.name not in names)
        problems = tuple(
            Problem(Code.UNREAD_CONTEXT, Place(node.path), ONLY_AT_ROOT.why, fix, is_shared, shared, "below")
            for node in lost
        )
        parts.append(switched_off(Graph(lost), ONLY_AT_ROOT)._replace(problems=problems))
    return combine(parts)


@cached
def subagents(project: Project, root: str) -> Graph:
    """Return the subagents, in order of name. Each is Markdown with frontmatter, in a file named as YAML."""
    parts = []
    for folder, scope in places.subagent_sources(project, root):
        for name in project.inventory.listing(folder):
            path = f"{folder}/{name}"
            if name.lower().endswith((".yml", ".yaml")) and project.tree.is_file(path):
                parts.append(_read_subagent(project, path, scope))
    graph = one_for_each_name(project, AGENT, combine(parts), last_wins=False)
    return graph._replace(nodes=tuple(sorted(graph.nodes, key=lambda node: locale_order(node.name))))


def _read_subagent(project: Project, path: str, scope: Scope) -> Graph:
    try:
        if project.tree.is_link(path):
            raise Rejected("it is a link", "Replace it with a copy.")
        document = read_document(project, path)
        for key in ("name", "description"):
            if not document.text(key):
                raise missing_field(key)
        if not document.body.text.strip(WHITESPACE):
            raise Rejected("it has no text below its frontmatter", "Write the subagent's prompt there.")
    except Unreadable as error:
        return unreadable(project, path, Kind.SUBAGENT, scope, error)
    except Rejected as error:
        return rejected(project, AGENT, path, Kind.SUBAGENT, scope, paths.name_of(path).rpartition(".")[0], error)
    description = Excerpt(document.text("description"), ((0, document.lines.get("description", 1)),))
    return Graph((listed(AGENT, path, Kind.SUBAGENT, scope, document.text("name"), description, document.body),))
