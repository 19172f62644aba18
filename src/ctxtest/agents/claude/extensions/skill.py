"""One skill or command: what its file says about how it is listed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ctxtest.agents.claude.extensions.document import Document, as_text, read_document, skip_problems
from ctxtest.agents.claude.extensions.graphs import switched_off, withheld
from ctxtest.agents.claude.measures import first_units, units
from ctxtest.agents.claude.path_patterns import PathPatterns, read_paths
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Place, Reason, Scope, State

_MAX_FALLBACK = 100


class Origin(NamedTuple):
    folder: str
    """The skills or commands folder."""
    scope: Scope
    is_command: bool = False
    plugin: str = ""
    """The plugin's prefix."""


class Skill(NamedTuple):
    node: Node
    """As it is when listed in full."""
    origin: Origin
    alias: str = ""
    hidden: Reason | None = None
    """Why its own file keeps it from the model."""
    user_invocable: bool = True
    paths: PathPatterns | None = None
    paths_line: int | None = None
    description_length: int = 0
    """How much of the node's text comes before `when_to_use`."""

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def path(self) -> str:
        return self.node.path


class Found(NamedTuple):
    """Skills that go on to the listing, and all else that the search met."""

    skills: tuple[Skill, ...] = ()
    rest: Graph = Graph()

    def unless(self, off: Reason | None) -> "Found":
        if off is None:
            return self
        return Found((), switched_off(Graph((*(skill.node for skill in self.skills), *self.rest.nodes)), off))


def gathered(parts: Iterable[Found]) -> Found:
    found = list(parts)
    return Found(tuple(skill for part in found for skill in part.skills), combine(part.rest for part in found))


def skipped(path: str, name: str, scope: Scope, reason: Reason, *, is_fault: bool = True) -> Found:
    node = withheld(Node(path, Kind.SKILL, scope, State.IGNORED, reason, name=name), reason)
    return Found((), Graph((node,), skip_problems(path, reason) if is_fault else ()))


def read_skill(project: Project, path: str, name: str, origin: Origin, limit: int) -> Found:
    document = read_document(project, path, limit)
    if isinstance(document, Reason):
        return skipped(path, name, origin.scope, document)
    if not origin.plugin and (name.startswith("anthropic-skills:") or name == "anthropic-skills"):
        why = "Claude Code reserves the name `anthropic-skills`, also as a prefix."
        return skipped(path, name, origin.scope, Reason(Cause.INVALID, why, "Rename it."))
    is_third_party = origin.plugin and not paths.is_inside(path, project.root)
    return Found(
        (_skill(project, document, name, origin),), Graph(problems=() if is_third_party else document.problems())
    )


def _skill(project: Project, document: Document, name: str, origin: Origin) -> Skill:
    noun = "command" if origin.is_command else "skill"
    where = f"the plugin `{origin.plugin}`" if origin.plugin else project.display_path(origin.folder)
    reason = Reason(Cause.DISCOVERED, f"Claude Code lists the {noun}s of {where}.")
    description = document.excerpt("description", document.text("description"))
    if not description.text:
        description = _first_line(document.body, "Custom command" if origin.is_command else "Skill")
    text = _joined(description, document.excerpt("when_to_use", _when_to_use(document)))
    node = Node(document.path, Kind.SKILL, origin.scope, State.SENT, reason, text, document.omissions(noun))
    reads_paths = not (origin.is_command or origin.plugin or origin.scope is Scope.NESTED)
    return Skill(
        node._replace(name=name, body=document.body),
        origin,
        alias=_alias(document, origin),
        hidden=_hidden(document, origin, noun),
        user_invocable="user-invocable" not in document.fields.values or document.is_true("user-invocable"),
        paths=read_paths(document.fields.values.get("paths")) if reads_paths else None,
        paths_line=document.fields.line_of("paths"),
        description_length=len(description.text),
    )


def _alias(document: Document, origin: Origin) -> str:
    name = document.text("name")
    if origin.plugin and name:
        return name if name.startswith(f"{origin.plugin}:") else f"{origin.plugin}:{name}"
    return "" if origin.is_command else name


def _hidden(document: Document, origin: Origin, noun: str) -> Reason | None:
    if document.is_true("disable-model-invocation"):
        why = f"`disable-model-invocation` keeps this {noun} from the model."
        return Reason(Cause.MANUAL_ONLY, why, "Remove that field.", document.place("disable-model-invocation"))
    if origin.plugin and not document.text("description") and not _when_to_use(document):
        why = f"Claude Code does not list a plugin's {noun} that has no description."
        return Reason(Cause.MANUAL_ONLY, why, "Add `description` to its frontmatter.", Place(document.path))
    return None


def _when_to_use(document: Document) -> str:
    value = document.fields.values.get("when_to_use")
    # Aliases can repeat one long item, and the listing holds only the start anyway.
    return ",".join(as_text(item)[:10_000] for item in value[:1000]) if isinstance(value, list) else as_text(value)


def _first_line(body: Excerpt, default: str) -> Excerpt:
    rest = body.text.lstrip(WHITESPACE)
    line = re.sub(r"^#++\s++", "", rest.partition("\n")[0].strip(WHITESPACE))
    if units(line) > _MAX_FALLBACK:
        line = first_units(line, _MAX_FALLBACK - 3) + "..."
    return Excerpt(line or default, ((0, body.line_at(len(body.text) - len(rest))),))


def _joined(description: Excerpt, when: Excerpt) -> Excerpt:
    if not when.text:
        return description
    head = f"{description.text} - "
    return Excerpt(head + when.text, (*description.marks, *((len(head) + at, line) for at, line in when.marks)))
