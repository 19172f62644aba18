"""Command files, the older form of a skill."""

from ctxtest.agents.claude.extensions.collation import collation_key
from ctxtest.agents.claude.extensions.document import MAX_MARKDOWN_BYTES
from ctxtest.agents.claude.extensions.folders import markdown_files
from ctxtest.agents.claude.extensions.skill import Found, Origin, gathered, read_skill, skipped
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Graph, Place, Reason


@cached
def read_command_folder(project: Project, origin: Origin) -> Found:
    walk = markdown_files(project, origin.folder)
    skill_files = {paths.parent(path): path for path in reversed(walk.files) if _is_skill_file(path)}
    # `x.md` comes before `x/SKILL.md`, and so wins their name.
    files = sorted(walk.files, key=lambda path: (collation_key(_name(path, origin)), _is_skill_file(path)))
    found = [_read(project, origin, path, skill_files.get(paths.parent(path), path)) for path in files]
    return gathered([*found, Found((), Graph(gaps=tuple(gap._replace(instructions=False) for gap in walk.gaps)))])


def _read(project: Project, origin: Origin, path: str, taken_by: str) -> Found:
    name = _name(path, origin)
    if taken_by == path:
        return read_skill(project, path, name, origin, MAX_MARKDOWN_BYTES)
    why = (
        f"{project.display_path(taken_by)} makes its whole folder one command, "
        f"so Claude Code drops the files beside it."
    )
    reason = Reason(Cause.SHADOWED, why, f"Move or rename {project.display_path(taken_by)}.", Place(taken_by))
    # In a sub-folder they are that command's helper files.
    return skipped(path, name, origin.scope, reason, is_fault=paths.parent(path) == origin.folder)


def _is_skill_file(path: str) -> bool:
    return paths.name_of(path).lower() == "skill.md"


def _name(path: str, origin: Origin) -> str:
    stem = paths.parent(path) if _is_skill_file(path) else path.removesuffix(".md")
    route = paths.name_of(stem) if stem == origin.folder else paths.relative(stem, origin.folder)
    return (f"{origin.plugin}:" if origin.plugin else "") + route.replace("/", ":")
