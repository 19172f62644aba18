"""The candidate that gives an agent another agent's rule, with its scope.

It is a copy, so the first agent's file stays as it is. A link would not do: each agent needs a header of its own, and
some do not follow a linked rule from every start folder. `unread-context` comes back if the copy falls behind.
"""

from collections.abc import Iterator

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.agents.kit.adapter import Agent, Launch
from ctxtest.agents.kit.skills import split_frontmatter
from ctxtest.candidates.model import Candidate, Fault, line_end_of
from ctxtest.candidates.text_edits import exact_text, text_edit
from ctxtest.files import paths
from ctxtest.files.edits import Rename, Write
from ctxtest.files.project import Project, cached
from ctxtest.formats.text import find_garbling

_EVERY_FILE = "**"


def copy_rule(fault: Fault) -> Iterator[Candidate]:
    """Yield a copy of the problem's rule in the agent's own rules folder, with the scope in the agent's own words."""
    project, agent, source = fault.project, fault.agent, fault.problem.place.path
    owner = next((each for each in AGENTS.values() if each.rule_folder and f"/{each.rule_folder}/" in source), None)
    if owner is None or agent.rule_scope is None:
        return
    folder, _, relative_path = source.rpartition(f"/{owner.rule_folder}/")
    patterns = _scopes(project, owner.id, folder).get(source)
    if patterns is None or find_garbling(project.tree.read(source)):
        return
    # Agents differ on what `!` means, and on the folder that a nested rule's patterns start from.
    if any(pattern.startswith("!") for pattern in patterns) or (patterns and folder != project.root):
        return
    stem = relative_path.removesuffix(owner.rule_suffix)
    copy = _rule_path(fault, agent, folder, stem)
    if project.tree.is_present(copy):
        return
    body = split_frontmatter(exact_text(project, source)).body.text
    text = _rule_text(agent, patterns, body)
    for other in AGENTS.values():
        # An agent that reads both rules folders would get two copies, so its own moves.
        if other.rule_scope is None or agent.rule_folder not in other.context_names:
            continue
        earlier = _rule_path(fault, other, folder, stem)
        if project.tree.is_file(earlier) and exact_text(project, earlier) == _rule_text(other, patterns, body):
            title = f"Move {fault.shown(earlier)} to {fault.shown(copy)}, where {other.title} reads it too."
            yield Candidate(title, (Rename(earlier, copy), text_edit(copy, exact_text(project, earlier), text)))
            return
    title = f"Copy {fault.shown(source)} to {fault.shown(copy)}, with its scope as `{agent.rule_scope.key}`."
    yield Candidate(title, (Write(copy, text.encode()),))


@cached
def _scopes(project: Project, agent: str, folder: str) -> dict[str, tuple[str, ...]]:
    """Return the patterns of each rule whose scope the agent's adapter states."""
    nodes = adapter_for(agent).discover(Launch(project, folder)).nodes
    return {node.path: node.patterns for node in nodes if node.patterns is not None}


def _rule_path(fault: Fault, agent: Agent, folder: str, stem: str) -> str:
    return fault.own_path(paths.join(folder, f"{agent.rule_folder}/{stem}{agent.rule_suffix}"))


def _rule_text(agent: Agent, patterns: tuple[str, ...], body: str) -> str:
    from ctxtest.candidates.rules import scope_lines  # Most checks have no rule to copy.

    assert agent.rule_scope
    # Not every agent takes a leading `./` or `/` for the root.
    from_root = [pattern.removeprefix("./").removeprefix("/") for pattern in patterns] or [_EVERY_FILE]
    lines = ["---", *scope_lines(agent.rule_scope, from_root, can_be_list=True), "---", body]
    return line_end_of(body.encode()).decode().join(lines)
