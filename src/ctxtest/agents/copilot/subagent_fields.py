"""What a custom agent's frontmatter asks for, and the findings for what it does not get."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.copilot.documents import Fields, find_frontmatter, parse_fields
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.graph import PROJECT_SCOPES, Graph, Kind, Node, Place, Problem, SharedCause, State
from ctxtest.wording import shorten

INCLUDE_KEY = "include-custom-instructions"
INCLUDE_FIX = f"Add `{INCLUDE_KEY}: true` to the frontmatter of each agent that needs them."
_NO_INSTRUCTIONS = "Copilot CLI starts a custom agent as a subagent without the project's instructions, unless it asks."


class Wishes(NamedTuple):
    """What a custom agent asks to get at its start."""

    includes_instructions: object
    """The value as written. None if there is none."""
    tools: tuple[str, ...] | None
    """In lower case. None is all tools."""
    skills: tuple[str, ...]
    skills_place: Place


@cached
def wishes_of(project: Project, path: str) -> Wishes:
    """Return the wishes of an agent that is listed, so that its file is known to be valid."""
    frontmatter = find_frontmatter(read_text(project, path, UTF8_DROPPING_BOM))
    fields = parse_fields(frontmatter.header) if frontmatter else Fields({}, {})
    tools = _names(fields.values.get("tools"))
    return Wishes(
        fields.values.get(INCLUDE_KEY),
        None if tools is None else tuple(tool.lower() for tool in tools),
        _names(fields.values.get("skills")) or (),
        Place(path, fields.lines.get("skills")),
    )


def _names(value: object) -> tuple[str, ...] | None:
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(","))
    if isinstance(value, list):
        return tuple(name for name in value if isinstance(name, str))
    return None


def preloadable(graph: Graph) -> dict[str, Node]:
    """Return the skills that an agent can preload, by name. A manual one is no exception."""
    usable = (State.SENT, State.MANUAL)
    return {node.name: node for node in graph.nodes if node.kind is Kind.SKILL and node.state in usable}


def subagent_faults(project: Project, graph: Graph) -> Graph:
    """Return the problems of the project's listed agents."""
    own = [node for node in graph.nodes if node.state is State.SENT and node.scope in PROJECT_SCOPES]
    has_instructions = any(node.kind in (Kind.INSTRUCTION, Kind.RULE) for node in own)
    skills = preloadable(graph)
    may_have_more_skills = any(gap.skills for gap in graph.gaps)
    problems: list[Problem] = []
    for subagent in (node for node in own if node.kind is Kind.SUBAGENT):
        wishes = wishes_of(project, subagent.path)
        if has_instructions and wishes.includes_instructions is None:
            problems.append(_without_instructions(subagent.path))
        if not may_have_more_skills:
            problems += _missing_preloads(wishes, skills)
    return Graph(problems=tuple(problems))


def _without_instructions(path: str) -> Problem:
    shared = SharedCause(Place(paths.parent(path)), _NO_INSTRUCTIONS, INCLUDE_FIX)
    problem = Problem(Code.SUBAGENT_CONTEXT, Place(path), _NO_INSTRUCTIONS, INCLUDE_FIX, harmless=True)
    return problem._replace(shared=shared, subject=INCLUDE_KEY)


def _missing_preloads(wishes: Wishes, skills: dict[str, Node]) -> Iterator[Problem]:
    # An agent in .claude/agents is written for Claude Code, which has other skills, as has a plugin's user.
    is_for_claude = "/.claude/agents/" in wishes.skills_place.path
    for name in wishes.skills:
        if name not in skills:
            message = f"Copilot CLI has no skill `{shorten(name)}` to preload, and starts this agent without it."
            fix = "Correct the name, add that skill, or take it out of `skills`."
            problem = Problem(Code.SUBAGENT_CONTEXT, wishes.skills_place, message, fix, subject=f"skills:{name}")
            yield problem._replace(harmless=is_for_claude or ":" in name)
