"""Files in a plugin's skills folder that look meant as skills, and that the agent never considers."""

import re
from collections.abc import Collection, Iterator

from ctxtest.agents.kit.plugins import PLUGIN_SKILLS
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem

_MAX_HEADER_BYTES = 4000
_DESCRIBED = rb"---[ \t\r]*+\n(?:(?!---)[^\n]*+\n)*?description:"
_NOTES = ("readme.md", "agents.md", "claude.md", "gemini.md")


def passed_over_skills(project: Project, plugin_folder: str, considered: Collection[str]) -> Iterator[Problem]:
    """Yield a problem for each flat, misnamed or too deep skill of a plugin, except the `considered` files."""
    top = paths.join(plugin_folder, PLUGIN_SKILLS)
    deeper: list[str] = []
    for name in project.inventory.listing(top):
        path = paths.join(top, name)
        skill_file = _skill_file_in(project, path)
        if skill_file is None and project.tree.is_folder(path):
            deeper += filter(None, (_skill_file_in(project, each) for each in project.inventory.subfolders(path)))
        elif skill_file and paths.name_of(skill_file) != SKILL_FILE:
            if skill_file not in considered and not project.tree.exists(paths.join(path, SKILL_FILE)):
                message = f"A plugin's skill is found only by the exact name {SKILL_FILE}."
                fix = f"Rename the file to {SKILL_FILE}."
                yield Problem(Code.SKIPPED_SKILL, Place(skill_file), message, fix, meant=paths.join(path, SKILL_FILE))
        elif path not in considered and _is_flat_skill(project, path):
            message = "A file that lies directly in a plugin's skills folder is no skill."
            fix = f"Move it to {PLUGIN_SKILLS}/NAME/{SKILL_FILE}."
            meant = None if name.lower() == SKILL_FILE.lower() else f"{path.removesuffix('.md')}/{SKILL_FILE}"
            yield Problem(Code.SKIPPED_SKILL, Place(path), message, fix, meant=meant)
    # Where a manifest names some of the deeper skills, it leaves out the others on purpose.
    if not any(path in considered for path in deeper):
        for path in deeper:
            message = "The skill lies deeper than the agent looks in a plugin's skills folder."
            meant = f"{top}/{paths.name_of(paths.parent(path))}/{SKILL_FILE}"
            yield Problem(
                Code.SKIPPED_SKILL, Place(path), message, "Move the skill's folder up one level.", meant=meant
            )


def _skill_file_in(project: Project, folder: str) -> str | None:
    """Return the SKILL.md of a folder, in whatever case it is named."""
    names = (name for name in project.inventory.listing(folder) if name.lower() == SKILL_FILE.lower())
    return next((paths.join(folder, name) for name in names), None)


def _is_flat_skill(project: Project, path: str) -> bool:
    """Return whether a file is Markdown with a `description` in its frontmatter. Notes have none."""
    name = paths.name_of(path).lower()
    if not name.endswith(".md") or name in _NOTES:
        return False
    try:
        return bool(re.match(_DESCRIBED, project.tree.read(path, _MAX_HEADER_BYTES)))
    except Unreadable:
        return False
