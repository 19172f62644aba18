"""The skills of one skills folder, and the files in it that only look like skills."""

import re
from collections.abc import Iterator

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.extensions.collation import collation_key
from ctxtest.agents.claude.extensions.document import MAX_SKILL_BYTES, Document, read_document
from ctxtest.agents.claude.extensions.skill import Found, Origin, gathered, read_skill, skipped
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Place, Reason, SharedCause

SKILL_FILE = "SKILL.md"
MANIFEST = ".claude-plugin/plugin.json"

_MAX_SEARCHED_FOLDERS = 2000


@cached
def read_skill_folder(project: Project, origin: Origin) -> Found:
    if project.tree.is_dangling(origin.folder):
        return skipped(origin.folder, "", origin.scope, reasons.dangling(project, origin.folder))
    try:
        names = sorted(project.tree.listing(origin.folder), key=collation_key)
    except Unreadable as error:
        return Found((), Graph(gaps=(Gap(reasons.unreadable(project, origin.folder, error), skills=True),)))
    found = gathered(_read_entry(project, origin, name) for name in names)
    return _without_false_alarms(project, found)


def plugin_skill_name(origin: Origin, name: str) -> str:
    return f"{origin.plugin}:{re.sub(r'[^A-Za-z0-9_-]', '-', name)}"


def _read_entry(project: Project, origin: Origin, entry: str) -> Found:
    folder = paths.join(origin.folder, entry)
    path, name = paths.join(folder, SKILL_FILE), plugin_skill_name(origin, entry) if origin.plugin else entry
    if project.tree.is_dangling(folder):
        return skipped(folder, name, origin.scope, reasons.dangling(project, folder))
    if project.tree.is_file(folder):
        return _loose_file(project, origin, folder)
    if entry.lower() == "synced" and not origin.plugin:
        why = "Claude Code keeps the folder name `synced` for skills from a claude.ai account, and skips it otherwise."
        reason = Reason(Cause.INVALID, why, "Rename the folder.")
        return skipped(path, name, origin.scope, reason) if project.tree.is_present(path) else Found()
    if project.tree.is_present(path):
        return read_skill(project, path, name, origin, MAX_SKILL_BYTES)
    if origin.plugin or project.tree.exists(paths.join(folder, MANIFEST)):
        return Found()
    return gathered(_stray_skill(project, origin, stray) for stray in _skill_files_below(project, folder))


def _loose_file(project: Project, origin: Origin, path: str) -> Found:
    """A Markdown file that describes itself as a skill does. Notes and indexes have no `description`."""
    stem, _, suffix = paths.name_of(path).rpartition(".")
    if origin.plugin or suffix.lower() != "md" or stem.upper() in ("README", "AGENTS", "CLAUDE"):
        return Found()
    document = read_document(project, path, MAX_SKILL_BYTES)
    is_described = isinstance(document, Document) and "description" in document.fields.lines
    if not is_described and stem.upper() != "SKILL":
        return Found()
    name = stem if stem.upper() != "SKILL" else document.text("name") if isinstance(document, Document) else ""
    why = "Claude Code reads no file that lies directly in a skills folder."
    fix = f"Move it to {project.display_path(origin.folder)}/{name or 'NAME'}/{SKILL_FILE}."
    return skipped(path, name, origin.scope, Reason(Cause.MISPLACED, why, fix))


def _skill_files_below(project: Project, top: str) -> Iterator[str]:
    """The search ends at each skill: what lies inside one is its examples and helpers."""
    pending, entered = [top], set[str]()
    while pending and len(entered) < _MAX_SEARCHED_FOLDERS:
        folder = pending.pop()
        if (real := project.tree.resolve(folder)) in entered:
            continue
        entered.add(real)
        entries = project.inventory.listing(folder)
        spellings = [name for name in entries if name.lower() == "skill.md" and entries[name] is not Entry.FOLDER]
        if spellings:
            yield paths.join(folder, spellings[0])
        else:
            inside = (paths.join(folder, name) for name in reversed(list(entries)) if name[0] != ".")
            pending += (path for path in inside if project.tree.is_folder(path) and not path.endswith("/node_modules"))


def _stray_skill(project: Project, origin: Origin, path: str) -> Found:
    holder, shown = paths.parent(path), project.display_path(origin.folder)
    name = paths.name_of(holder)
    if paths.parent(holder) == origin.folder:
        why = f"Claude Code looks for {SKILL_FILE} in exactly that case, so it skips this skill on Linux."
        return skipped(path, name, origin.scope, Reason(Cause.MISPLACED, why, f"Rename the file to {SKILL_FILE}."))
    why = f"Claude Code looks only one folder deep in {shown}, so it never finds this skill."
    reason = Reason(Cause.MISPLACED, why, f"Move its folder to {shown}/{name}, or put a link to it there.")
    category = paths.relative(path, origin.folder).partition("/")[0]
    # `_template`, `.archive` and the like are parked on purpose.
    found = skipped(path, name, origin.scope, reason, is_fault=category[0] not in "._")
    shared = SharedCause(
        Place(paths.join(origin.folder, category)),
        f"Claude Code looks only one folder deep in {shown}, so it never finds the skills inside {category}/.",
        f"Move each skill's folder up into {shown}, or put a link to it there.",
    )
    problems = tuple(problem._replace(shared=shared) for problem in found.rest.problems)
    return Found((), found.rest._replace(problems=problems))


def _without_false_alarms(project: Project, found: Found) -> Found:
    """A skill in a category folder is not lost when a link brings it up to the top."""
    loaded = {project.tree.resolve(skill.path): skill.path for skill in found.skills}
    linked = {
        node.path: loaded[real] for node in found.rest.nodes if (real := project.tree.resolve(node.path)) in loaded
    }
    nodes = [
        node._replace(reason=reasons.duplicate(project, linked[node.path])) if node.path in linked else node
        for node in found.rest.nodes
    ]
    problems = [problem for problem in found.rest.problems if problem.place.path not in linked]
    return Found(found.skills, found.rest._replace(nodes=tuple(nodes), problems=tuple(problems)))
