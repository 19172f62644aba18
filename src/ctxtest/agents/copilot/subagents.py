"""Custom agents. Their descriptions reach the model in the definition of the `task` tool."""

from ctxtest.agents.copilot.documents import read_text
from ctxtest.agents.copilot.frontmatter import InvalidYaml, parse_fields, split_frontmatter
from ctxtest.agents.copilot.parts import dangling, ignored, unreadable, withheld
from ctxtest.agents.copilot.places import Places
from ctxtest.agents.copilot.walk import files_ending
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Reason, Scope, State

FOLDERS = (".github/agents", ".claude/agents")


def subagents(project: Project, places: Places) -> Graph:
    of_project = (
        paths.join(folder, name) for name in FOLDERS for folder in places.upwards if folder != project.machine.home
    )
    tops = [(paths.join(places.user, "agents"), Scope.USER), *((top, Scope.PROJECT) for top in of_project)]
    return _listed(project, tuple((top, scope) for top, scope in tops if any(files_ending(project, top, ".md"))))


@cached
def _listed(project: Project, tops: tuple[tuple[str, Scope], ...]) -> Graph:
    owners: dict[str, Node] = {}
    parts = []
    for top, scope in tops:
        walk = files_ending(project, top, ".md")
        parts.append(Graph(gaps=tuple(walk.gaps)))
        for path in walk.files:
            own_name = paths.relative(path, top)[:-3].removesuffix(".agent").replace("/", "--")
            graph = _read(project, path, scope, own_name)
            if (node := graph.nodes[0]).state is not State.SENT:
                parts.append(graph)
            elif (owner := owners.setdefault(own_name, node)) is not node:
                why = f"Copilot CLI takes the agent {own_name} from {project.display_path(owner.path)}."
                reason = Reason(Cause.SHADOWED, why, "Rename or remove one.", Place(owner.path))
                parts.append(Graph((withheld(node, reason, State.SHADOWED),)))
    return combine([Graph(tuple(sorted(owners.values(), key=lambda node: node.name))), *parts])


@cached
def _read(project: Project, path: str, scope: Scope, own_name: str) -> Graph:
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SUBAGENT, scope)
    try:
        frontmatter = split_frontmatter(read_text(project, path))
        fields = parse_fields(frontmatter.header) if frontmatter else None
    except Unreadable as error:
        return unreadable(project, path, Kind.SUBAGENT, scope, error)
    except InvalidYaml:
        fields = None
    if not (frontmatter and fields and isinstance(description := fields.values.get("description"), str)):
        why = (
            f"Copilot CLI skips {project.display_path(path)}: "
            f"an agent needs valid YAML frontmatter with a `description`."
        )
        fix = "Give it a `description`, in quotes if it holds `: `."
        return ignored(path, Kind.SUBAGENT, scope, Reason(Cause.INVALID, why, fix, Place(path)))
    if fields.values.get("disable-model-invocation") is True or fields.values.get("infer") is False:
        why, fix = "Its frontmatter keeps it off the model's list.", "Remove `disable-model-invocation` or `infer`."
        return ignored(path, Kind.SUBAGENT, scope, Reason(Cause.MANUAL_ONLY, why, fix, Place(path)))
    name = given if isinstance(given := fields.values.get("name"), str) else own_name
    why = "Copilot CLI lists only an agent's name and description. The rest goes to that agent when it runs."
    rest = Omission(1, None, Reason(Cause.NOT_LISTED, why, "Move what must always apply into AGENTS.md.", Place(path)))
    text = Excerpt(description, ((0, fields.lines["description"]),))
    body = Excerpt(frontmatter.body, ((0, frontmatter.body_line),))
    reason = Reason(Cause.DISCOVERED, f"Copilot CLI lists it as the agent {name}.")
    return Graph((Node(path, Kind.SUBAGENT, scope, State.SENT, reason, text, (rest,), name=name, body=body),))
