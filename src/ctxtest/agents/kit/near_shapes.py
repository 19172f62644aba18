"""Skills, subagents and rules that are written as another agent would take them, and not as this one does."""

import re
from collections.abc import Iterator

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import line_number
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State

_MAX_HEADER_BYTES = 8192
_NOT_SKILLS = ("readme", "agents", "claude", "gemini", "index", "template", "skill")
_NEAR_SKILL_FILE = r"(?i)skills\.md|skill\.(?:mdx|mdc|markdown|txt|md\.txt|md\.md)"
_FOR_PEOPLE = (
    r"(?m)^(?:(disable[-_]model[-_]invocation): *+['\"]?true|[ \t]*+(allow_implicit_invocation): *+['\"]?false)\b"
)


@cached
def header_of(project: Project, path: str) -> str:
    """Return a file's frontmatter from its opening dashes on. It is empty if there is none, or none can be read."""
    try:
        text = project.tree.read(path, _MAX_HEADER_BYTES).decode("utf-8-sig", errors="replace")
    except Unreadable:
        return ""
    return text.partition("\n---")[0] if text.startswith("---") else ""


def has_description(project: Project, path: str) -> bool:
    """Return whether a file has frontmatter with a description, as skills and subagents do and notes do not."""
    return "\ndescription:" in header_of(project, path)


@cached
def misshapen_skills(project: Project, agent: Agent, top: str, scope: Scope) -> Graph:
    """Return the skills in a skills folder that are flat files, or whose file is not called SKILL.md."""
    names = project.inventory.listing(top)
    # A configured folder may hold any documents, and one with a SKILL.md holds that skill's helpers.
    if paths.name_of(top) not in ("skills", "skill") or "SKILL.md" in names:
        return Graph()
    shown = project.display_path(top)
    shared = SharedCause(
        Place(top),
        f"Some skills in {shown} are never found, because they are not a SKILL.md in a folder of their own.",
        f"Move each to {shown}/NAME/SKILL.md.",
    )
    parts = []
    for entry in names:
        for path, name in _misshapen(project, top, entry):
            why = f"{agent.title} skips {project.display_path(path)}: it takes a skill only from a SKILL.md."
            fix = f"Move it to {shown}/{name}/SKILL.md."
            node = Node(path, Kind.SKILL, scope, State.IGNORED, Reason(Cause.MISPLACED, why, fix), name=name)
            problem = Problem(Code.SKIPPED_SKILL, Place(path), why, fix, shared=shared, meant=f"{top}/{name}/SKILL.md")
            parts.append(Graph((node,), (problem,)))
    return combine(parts)


def _misshapen(project: Project, top: str, entry: str) -> Iterator[tuple[str, str]]:
    """Yield the file and the name of the skill that one entry of a skills folder was meant to be, if any."""
    if entry.startswith((".", "_")):
        return
    path = paths.join(top, entry)
    if entry.lower().endswith(".md"):
        name = re.sub(r"(?i)(?:[._-]skill)?\.md$", "", entry)
        is_elsewhere = project.tree.exists(f"{top}/{name}/SKILL.md")
        if name.lower() not in _NOT_SKILLS and not is_elsewhere and has_description(project, path):
            yield path, name
        return
    inside = project.inventory.listing(path)
    if any(name.lower() == "skill.md" for name in inside):
        return
    for name in inside:
        is_near = name == f"{entry}.md" or re.fullmatch(_NEAR_SKILL_FILE, name)
        if is_near and has_description(project, paths.join(path, name)):
            yield paths.join(path, name), entry
            return


def with_ignored_manual_marks(project: Project, agent: Agent, skills: Graph, fix: str) -> Graph:
    """Return `skills` with a problem for each that is listed though its frontmatter marks it for people only.

    It is harmless in another agent's folder, for which the mark was written.
    """
    problems = []
    for node in skills.nodes:
        top = _skills_folder(agent, node.path)
        if node.state is not State.SENT or top is None:
            continue
        header = header_of(project, node.path)
        mark = re.search(_FOR_PEOPLE, header)
        if mark is None:
            continue
        key = mark[1] or mark[2]
        place = Place(node.path, line_number(header, mark.start()))
        message = f"{agent.title} ignores {key} in a SKILL.md, so the model is offered this skill."
        headline = (
            f"Some skills in {project.display_path(top)} are marked for people only, and are listed all the same."
        )
        harmless = not any(f"/{name}/" in f"{top}/" for name in agent.own_names)
        shared = SharedCause(Place(top), headline, fix)
        problems.append(Problem(Code.IGNORED_SETTING, place, message, fix, harmless, shared, subject=key))
    return skills._replace(problems=(*skills.problems, *problems))


def _skills_folder(agent: Agent, path: str) -> str | None:
    for name in agent.skill_folders:
        owner, separator, _ = path.rpartition(f"/{name}/")
        if separator:
            return f"{owner}/{name}"
    return None


def unread_rule(project: Project, agent: Agent, path: str, own_folder: str, fix: str) -> Reason | None:
    """Return why Markdown in the `rules` of an agent that has no such rules is not read, or None for any other file.

    Instructions that name the folder tell the model to read it, so nothing is amiss then.
    """
    owner, separator, _ = path.rpartition(f"/{own_folder}/rules/")
    if not separator or not path.endswith((".md", ".mdc")) or paths.name_of(path).lower() == "readme.md":
        return None
    if _mentions(project, paths.join(owner or "/", agent.instruction_file), f"{own_folder}/rules"):
        return None
    why = f"{agent.title} does not load the Markdown files in {own_folder}/rules."
    return Reason(Cause.MISPLACED, why, fix, Place(f"{owner}/{own_folder}/rules"))


@cached
def _mentions(project: Project, path: str, words: str) -> bool:
    try:
        return words.encode() in project.tree.read(path)
    except Unreadable:
        return False
