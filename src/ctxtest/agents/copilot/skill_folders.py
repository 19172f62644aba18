"""The skills in one skills folder, and the commands in one commands folder."""

from collections.abc import Iterator

from ctxtest.agents.copilot.parts import cannot_read, dangling
from ctxtest.agents.copilot.skill_file import SKILL_FILE, read_skill
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Gap, Graph, Kind, Place, Problem, Scope


@cached
def skills_in(project: Project, top: str, scope: Scope) -> Graph:
    return combine(_walk(project, top, scope))


def _walk(project: Project, top: str, scope: Scope) -> Iterator[Graph]:
    pending, seen = [top], set()
    while pending:
        folder = pending.pop()
        if (real := project.tree.resolve(folder)) in seen:
            continue
        seen.add(real)
        try:
            listing = project.tree.listing(folder)
        except Unreadable as error:
            yield Graph(gaps=(Gap(cannot_read(project, folder, error), skills=True),))
            continue
        inside = [
            paths.join(folder, name) for name, entry in listing.items() if name[0] != "." and entry is not Entry.FILE
        ]
        if SKILL_FILE in listing and not project.tree.is_folder(path := paths.join(folder, SKILL_FILE)):
            yield read_skill(project, path, scope, is_command=False)
            if project.tree.exists(path):
                yield _hidden_skills(project, path, inside) if folder == top else Graph()
                continue
        links = (path for path in inside if project.tree.is_dangling(path) and paths.name_of(path) != SKILL_FILE)
        yield from (dangling(project, path, Kind.SKILL, scope) for path in links)
        pending += filter(project.tree.is_folder, reversed(inside))


def _hidden_skills(project: Project, path: str, folders: list[str]) -> Graph:
    if not any(project.tree.is_file(paths.join(folder, SKILL_FILE)) for folder in folders):
        return Graph()
    message = "This file makes the whole folder one skill, so Copilot CLI misses the skills beside it."
    return Graph(problems=(Problem(Code.SKIPPED_SKILL, Place(path), message, "Move it into a folder of its own."),))


@cached
def commands_in(project: Project, folder: str) -> Graph:
    try:
        names = [name for name in project.tree.listing(folder) if name.lower().endswith(".md") and name[0] != "."]
    except Unreadable as error:
        return Graph(gaps=(Gap(cannot_read(project, folder, error), skills=True),))
    files = (paths.join(folder, name) for name in names)
    return combine(
        read_skill(project, path, Scope.PROJECT, is_command=True) for path in files if not project.tree.is_folder(path)
    )
