"""Which of a project's context files a program writes. An edit to one is lost when it next runs."""

import re

from ctxtest.agents import AGENTS
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8, decode

_GENERATOR_MARKS = {"rulesync.jsonc": "rulesync", ".rulesync": "rulesync", ".ruler": "ruler"}
_HEAD_BYTES = 2048
# Only a comment or the opening of a line counts. "Do not edit generated files" is an ordinary instruction.
_SAYS_GENERATED = (
    r"(?im)^[^\w\n]*+(?:"
    r"@?generated(?: (?:by|from|with|automatically|file[.:,; ]+(?:-+ )?do not)\b|[^\w\n]*+$|[^\w\n]++do not)"
    r"|(?:auto|automatically|machine)[- ]?generated(?! (?:files|code)\b)"
    r"|code generated\b"
    r"|(?:(?:note|warning|important)[^\w\n]++)?this (?:\w++ )?(?:file|document|skill) (?:is|was|has been) "
    r"(?:auto-?|automatically |machine-)?generated"
    r"|do not (?:edit|modify)(?: this file| manually| by hand| directly|[^\w\n]*+$"
    r"|[^\w\n]++(?:auto-?)?generated(?! files))"
    r")"
)


def why_generated(project: Project, path: str) -> str | None:
    """Return a sentence that says which program writes `path`, or None if people do. The file need not exist."""
    shown = project.display_path(path)
    generator = _generator_above(project, paths.parent(path))
    if generator and _is_agents_file(project, path):
        return f"{generator} writes the agents' files here, so change its sources instead of {shown}."
    if _says_that_it_is_generated(project, path):
        return f"{shown} says that it is generated, so change its source instead."
    return None


@cached
def _generator_above(project: Project, folder: str) -> str | None:
    for above in paths.upwards(folder, project.root):
        for name, generator in _GENERATOR_MARKS.items():
            if project.tree.exists(paths.join(above, name)):
                return generator
    return None


def _is_agents_file(project: Project, path: str) -> bool:
    from_root = f"/{paths.relative(path, project.root)}/"
    return any(f"/{name}/" in from_root for agent in AGENTS.values() for name in agent.context_names)


def _says_that_it_is_generated(project: Project, path: str) -> bool:
    if project.tree.is_link(path):
        return False
    try:
        head = decode(project.tree.read(path, _HEAD_BYTES), UTF8)
    except Unreadable:
        return False
    return re.search(_SAYS_GENERATED, head) is not None
