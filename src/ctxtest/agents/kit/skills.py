"""Skills and subagents: a node for one that is listed, the finding for one that is rejected, and shared names."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.agents.kit.nodes import already_has, combine, dangling, unreadable, withheld
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import UTF8_DROPPING_BOM, Decoding, line_number, read_text
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import YamlDialect, parse_yaml
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

SKILL_FILE = "SKILL.md"


class Rejected(Exception):
    """The agent skips a skill or a subagent. The message is a clause that says why, such as "it has no name"."""

    def __init__(self, fault: str, fix: str, line: int | None = None, cause: Cause = Cause.INVALID) -> None:
        super().__init__(fault)
        self.fix = fix
        self.line = line
        self.cause = cause


def missing_field(key: str, line: int | None = 1) -> Rejected:
    """Return the rejection of frontmatter that lacks a key which the agent requires."""
    return Rejected(f"it has no {key}", f"Add a {key} to it.", line)


def invalid_frontmatter(error: InvalidYaml) -> Rejected:
    """Return the rejection of frontmatter that does not parse. Its first line is the file's second."""
    fix = "Correct the frontmatter. Quotes around a whole value make any punctuation in it safe."
    return Rejected(f"its frontmatter is rejected, because {error}", fix, error.line + 1)


def folder_name_of(path: str) -> str:
    """Return the name of the folder that holds a SKILL.md, or the name of `path` itself for anything else."""
    return paths.name_of(path.removesuffix(f"/{SKILL_FILE}"))


def listed(agent: Agent, path: str, kind: Kind, scope: Scope, name: str, description: Excerpt, body: Excerpt) -> Node:
    """Return the node of a skill or a subagent whose name and description the model gets."""
    reason = Reason(Cause.DISCOVERED, f"{agent.title} lists its name and description for the model.")
    rest = Omission(1, None, only_listed(agent, kind))
    return Node(path, kind, scope, State.SENT, reason, description, (rest,), name=name, body=body)


def only_listed(agent: Agent, kind: Kind) -> Reason:
    """Return why the body of a skill or a subagent is not sent."""
    why = f"{agent.title} lists only the name and description of a {kind}. The body arrives when the {kind} is used."
    fix = f"Move what the model must always know into the description, or into {agent.instruction_file}."
    return Reason(Cause.NOT_LISTED, why, fix)


def rejected(
    project: Project,
    agent: Agent,
    path: str,
    kind: Kind,
    scope: Scope,
    name: str,
    error: Rejected,
    *,
    harmless: bool = False,
) -> Graph:
    """Return the node and the problem of a skill or a subagent that the agent skips."""
    if error.line == 1:
        error = _unseen(project, path) or error
    place = Place(path, error.line)
    why = f"{agent.title} skips {project.display_path(path)}: {error}."
    node = Node(path, kind, scope, State.IGNORED, Reason(error.cause, why, error.fix, place), name=name)
    return Graph((node,), (Problem(Code.SKIPPED_SKILL, place, why, error.fix, harmless),))


def _unseen(project: Project, path: str) -> Rejected | None:
    """Return the rejection of a file whose frontmatter is flattened or starts late, or None for any other file."""
    try:
        header = unseen_header(read_text(project, path, UTF8_DROPPING_BOM))
    except Unreadable:
        return None
    return Rejected(f"its frontmatter {header.fault}", header.fix, header.first_line) if header else None


def is_same_skill(project: Project, one: Node, other: Node) -> bool:
    """Return whether nothing is lost when one of two skills hides the other."""
    if project.tree.resolve(one.path) == project.tree.resolve(other.path):
        return True
    return one.text.text == other.text.text and one.body.text.split() == other.body.text.split()


def loses_name(project: Project, agent: Agent, loser: Node, winner: Node, *, harmless: bool = False) -> Graph:
    """Return the graph of a skill or a subagent whose name another has won, with a problem unless the two are equal."""
    if is_same_skill(project, loser, winner):
        return Graph((withheld(loser, already_has(project, agent, winner.path)),))
    shown = project.display_path(winner.path)
    why = f"{shown} also has the name `{loser.name}` and wins it, so {agent.title} never offers this {loser.kind}."
    fix = "Rename or remove one of the two."
    node = withheld(loser, Reason(Cause.SHADOWED, why, fix, Place(winner.path)), State.SHADOWED)
    return Graph((node,), (Problem(Code.SHADOWED_SKILL, Place(loser.path), why, fix, harmless),))


def one_for_each_name(project: Project, agent: Agent, graph: Graph, *, last_wins: bool) -> Graph:
    """Return `graph` with one listed skill of each name, in the place of the first of that name.

    A personal skill that loses is no fault: a project is meant to be able to replace it.
    """
    candidates = [node for node in graph.nodes if node.state is State.SENT]
    winners: dict[str, Node] = {}
    for node in candidates:
        if last_wins or node.name not in winners:
            winners[node.name] = node
    losers = [
        loses_name(project, agent, node, winners[node.name], harmless=node.scope is Scope.USER)
        for node in candidates
        if node.path != winners[node.name].path
    ]
    others = tuple(node for node in graph.nodes if node.state is not State.SENT)
    return combine([Graph(tuple(winners.values())), graph._replace(nodes=others), *losers])


class Frontmatter(NamedTuple):
    """A Markdown file in two parts."""

    header: str
    """The text between the dashes. It starts on line 2."""
    body: Excerpt


def split_frontmatter(text: str) -> Frontmatter:
    """Return the parts of a file whose header stands between two lines of `---`. Raises Rejected if it has none."""
    opening = re.match(r"\ufeff?---[ \t]*+\r?\n", text)
    if not opening:
        raise Rejected("its first line is not ---", "Start it with frontmatter that has a name and a description.", 1)
    closing = re.compile(r"\r?\n---[ \t]*+(?:\r?\n|\Z)").search(text, opening.end())
    if not closing:
        raise Rejected("its frontmatter is never closed", "End the frontmatter with a line of three dashes.", 1)
    body = Excerpt(text[closing.end() :], ((0, line_number(text, closing.end())),))
    return Frontmatter(text[opening.end() : closing.start()], body)


class SkillRules(NamedTuple):
    """How a plain agent finds and reads skills. An odd one writes its own `read_skill` from the functions above."""

    walk: WalkRules
    yaml: YamlDialect
    required: tuple[str, ...] = ("name", "description")
    last_wins: bool = False
    """Which of two skills of the same name is listed."""
    decoding: Decoding = UTF8_DROPPING_BOM
    split: Callable[[str], Frontmatter] = split_frontmatter


def standard_skills(project: Project, agent: Agent, rules: SkillRules, folders: Iterable[str]) -> Graph:
    """Return the skills in the agent's skills folders of each of `folders`, one for each name."""
    parts = []
    for folder in folders:
        for name in agent.skill_folders:
            top = paths.join(folder, name)
            parts.append(
                skills_below(
                    project,
                    top,
                    Scope.PROJECT,
                    rules.walk,
                    lambda path: read_skill(project, agent, rules, path, Scope.PROJECT),
                )
            )
    return one_for_each_name(project, agent, combine(parts), last_wins=rules.last_wins)


def skills_below(project: Project, top: str, scope: Scope, rules: WalkRules, read: Callable[[str], Graph]) -> Graph:
    """Return what `read` makes of each SKILL.md below `top`, with the links that lead nowhere and the gaps."""
    if project.tree.is_dangling(top):
        return dangling(project, top, Kind.SKILL, scope)
    found = walk(project, top, rules)
    files = [path for path in found.files if paths.name_of(path) == SKILL_FILE]
    skill_folders = {paths.parent(path) for path in files} - {top}
    links = [
        dangling(project, path, Kind.SKILL, scope, folder_name_of(path))
        for path in found.dangling
        if skill_folders.isdisjoint(paths.upwards(path, top))  # One inside a skill is only a helper of that skill.
    ]
    return combine([*map(read, files), *links, Graph(gaps=found.gaps(skills=True))])


def read_skill(project: Project, agent: Agent, rules: SkillRules, path: str, scope: Scope) -> Graph:
    """Return the graph of one SKILL.md, for a plain agent."""
    try:
        return Graph((_listed_skill(project, agent, rules, path, scope),))
    except Unreadable as error:
        return unreadable(project, path, Kind.SKILL, scope, error)
    except Rejected as error:
        return rejected(project, agent, path, Kind.SKILL, scope, folder_name_of(path), error)


def _listed_skill(project: Project, agent: Agent, rules: SkillRules, path: str, scope: Scope) -> Node:
    frontmatter = rules.split(read_text(project, path, rules.decoding))
    try:
        document = parse_yaml(frontmatter.header, rules.yaml)
    except InvalidYaml as error:
        raise invalid_frontmatter(error) from error
    values = document.value if isinstance(document.value, dict) else {}
    texts = {key: value for key, value in values.items() if isinstance(value, str)}
    for key in rules.required:
        if key not in texts:
            raise missing_field(key)
    description = Excerpt(texts.get("description", ""), ((0, document.lines.get("description", 0) + 1),))
    name = texts.get("name", folder_name_of(path))
    return listed(agent, path, Kind.SKILL, scope, name, description, frontmatter.body)
