"""One file at a time: a rule, a skill or a subagent."""

from ctxtest.agents.cursor import AGENT
from ctxtest.agents.cursor.scopes import QUOTES, Field, Reads, dead_patterns, read_fields, scoped, split_patterns
from ctxtest.agents.kit.instructions import whole_file
from ctxtest.agents.kit.nodes import combine, unreadable, withheld
from ctxtest.agents.kit.skills import Rejected, folder_name_of, listed, split_frontmatter
from ctxtest.agents.kit.undocumented import in_doubt, not_stated
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import UTF8_DROPPING_BOM
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import YamlDialect, parse_yaml
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

_ALWAYS = Reason(Cause.DISCOVERED, "By its manual, Cursor always applies this file.")
_APPLY_IT = "Set `alwaysApply: true`, or give it `globs`."
_ODD_HEADER = not_stated(
    AGENT,
    "how it reads a header in this form",
    "Start the file with its header. Write `alwaysApply` as a bare true or false, and `globs` on one line with commas.",
)
_ODD_FRONTMATTER = not_stated(
    AGENT, "whether it lists a file with no description in valid frontmatter", "Give it a description, in quotes."
)
_UNSURE_DESCRIPTION = not_stated(AGENT, "whether the description of a rule with `globs` is sent", "Remove one of them.")
_ON_REQUEST = Reason(Cause.ON_REQUEST, "Cursor sends this rule's description. The model may then fetch it.", _APPLY_IT)
_HEADER = Reason(Cause.STRIPPED, "Cursor sends a rule's body, without its header.", "Move the text into the body.")


def read_whole(project: Project, path: str, kind: Kind, scope: Scope) -> Graph:
    """Return the graph of a file that is sent as it is. Its problems are left out: the manual names no encoding."""
    return Graph(whole_file(project, path, kind, scope, _ALWAYS, UTF8_DROPPING_BOM).nodes)


@cached
def read_rule(project: Project, path: str, scope: Scope, folder: str, reads: Reads) -> Graph:
    """Return the graph of one `.mdc` file in the rules of `folder`."""
    graph = read_whole(project, path, Kind.RULE, scope)
    node = graph.nodes[0]
    if node.state is not State.SENT:
        return graph
    try:
        header, body = split_frontmatter(node.text.text)
    except Rejected:
        has_keys = not read_fields(node.text.text).keys().isdisjoint(("alwaysApply", "globs", "description"))
        return in_doubt(graph, _ODD_HEADER) if has_keys or node.omissions else _manual_rule(node)
    node = node._replace(text=body, omissions=(*node.omissions, Omission(1, body.line_at(0) - 1, _HEADER)))
    fields = read_fields(header)
    always, globs, description = (fields.get(key, Field()) for key in ("alwaysApply", "globs", "description"))
    if always.value == "true":
        return Graph((node._replace(patterns=()),))
    if always.value.strip(QUOTES).lower() not in ("", "false"):
        return in_doubt(Graph((node,)), _ODD_HEADER)
    told = _description_node(node, description)
    if split_patterns(globs.value):
        return combine([_scoped_rule(project, node, globs, folder, reads), in_doubt(told, _UNSURE_DESCRIPTION)])
    if description.value:
        return combine([told, Graph((node._replace(state=State.CONDITIONAL, reason=_ON_REQUEST),))])
    return _manual_rule(node)


def _description_node(rule: Node, description: Field) -> Graph:
    if not description.value:
        return Graph()
    text = Excerpt(description.value.lstrip(">|-").strip(QUOTES), ((0, description.line),))
    reason = Reason(Cause.DISCOVERED, "Cursor sends this rule's description, without its body.")
    return Graph((Node(rule.path, Kind.CONFIG_TEXT, rule.scope, State.SENT, reason, text, is_mention=True),))


def _scoped_rule(project: Project, node: Node, globs: Field, folder: str, reads: Reads) -> Graph:
    patterns = split_patterns(globs.value)
    is_plain = not any(mark in globs.value for mark in QUOTES)
    graph = scoped(project, node, patterns, globs.line, reads, is_plain=is_plain)
    if globs.value.startswith(("[", "- ")) or "\n" in globs.value:
        return in_doubt(graph, _ODD_HEADER)
    place = Place(node.path, globs.line)
    message = "Cursor loads this rule only once a file that matches its `globs` is in context."
    waits = Problem(Code.CONDITIONAL_RULE, place, message, "To have it from the start, set `alwaysApply: true`.")
    return graph._replace(problems=(waits, *dead_patterns(project, patterns, place, folder)))


def _manual_rule(node: Node) -> Graph:
    why = (
        "This rule has no `alwaysApply: true`, `globs` or `description`. Cursor sends it only if a person mentions it."
    )
    place = Place(node.path)
    named = node._replace(name=paths.name_of(node.path).removesuffix(AGENT.rule_suffix), body=node.text)
    manual = withheld(named, Reason(Cause.MANUAL_ONLY, why, _APPLY_IT, place), State.MANUAL)
    return Graph((manual,), (Problem(Code.CONDITIONAL_RULE, place, why, _APPLY_IT),))


@cached
def read_listed(project: Project, path: str, kind: Kind, scope: Scope, reads: Reads) -> Graph:
    """Return the graph of a skill or a subagent. A skill's folder names it, whatever its frontmatter says."""
    name = folder_name_of(path) if kind is Kind.SKILL else paths.name_of(path).rpartition(".")[0]
    file = read_whole(project, path, kind, scope).nodes[0]._replace(name=name)
    if file.state is not State.SENT:
        return Graph((file,))
    try:
        header, body = split_frontmatter(file.text.text)
        document = parse_yaml(header, YamlDialect())
    except Unreadable as error:
        return unreadable(project, path, kind, scope, error, name)
    except (Rejected, InvalidYaml):
        return in_doubt(Graph((file._replace(body=file.text),)), _ODD_FRONTMATTER)
    values = document.value if isinstance(document.value, dict) else {}
    if kind is Kind.SUBAGENT and isinstance(values.get("name"), str):
        name = values["name"]
    description = values.get("description")
    if not isinstance(description, str) or not description.strip():
        return in_doubt(Graph((listed(AGENT, path, kind, scope, name, NO_TEXT, body),)), _ODD_FRONTMATTER)
    node = listed(
        AGENT, path, kind, scope, name, Excerpt(description, ((0, document.lines.get("description", 0) + 1),)), body
    )
    if kind is Kind.SUBAGENT:
        return Graph((node,))
    if values.get("disable-model-invocation") is True:
        why = "`disable-model-invocation` keeps it off the model's list."
        reason = Reason(Cause.MANUAL_ONLY, why, "Remove `disable-model-invocation`.", Place(path))
        return Graph((withheld(node, reason, State.MANUAL),))
    key = "paths" if values.get("paths") else "globs"
    written = values.get(key) or []
    items = written if isinstance(written, list) else [written]
    patterns = tuple(pattern for item in items if isinstance(item, str) for pattern in split_patterns(item))
    if patterns:
        return scoped(project, node, patterns, document.lines[key] + 1, reads, is_plain=True)
    return Graph((node,))
