"""Candidates for a file that has a name or a place which the agent does not read: a rename, or else a link."""

from collections.abc import Iterator

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.candidates.layout import bring_file
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.references import with_references_moved
from ctxtest.candidates.text_edits import exact_text, text_edit
from ctxtest.files import paths
from ctxtest.files.edits import Link, Rename
from ctxtest.files.project import Project, cached

_WORKING_ENDINGS = (".mdc", *(f"/{name}" for agent in AGENTS.values() for name in agent.context_names if "/" in name))
"""Some agent reads such a file where it is, even one that no proof covers. Cursor's rules end in .mdc."""
_MARKDOWN_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".txt")


def move_to_meant_path(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to get the problem's file to the path that the agent looks for."""
    tree = fault.project.tree
    if fault.problem.meant is None:
        return
    path, meant = fault.own_path(fault.problem.place.path), fault.own_path(fault.problem.meant)
    is_personal = ".local." in paths.name_of(path) and ".local." not in paths.name_of(meant)
    if is_personal or not tree.is_file(path) or paths.is_inside(meant, path):
        return
    # The listing tells, since a disk that ignores case finds the misnamed file under the right name too.
    is_taken = paths.name_of(meant) in fault.project.inventory.listing(paths.parent(meant))
    is_skill = paths.name_of(path).lower() == SKILL_FILE.lower()
    is_in_skills_folder = paths.parent(path) == paths.parent(paths.parent(meant))
    if is_skill and paths.parent(path) != paths.parent(meant) and not is_in_skills_folder:
        yield from _move_skill_folder(fault, path, meant)
    elif not is_taken:
        yield from _move_file(fault, path, meant)
    is_main_file = paths.name_of(meant) == fault.agent.instruction_file
    if is_main_file and (is_taken or not fault.use_links) and not _differ_only_in_case(path, meant):
        yield from bring_file(fault, paths.parent(meant), path)


def _move_file(fault: Fault, path: str, meant: str) -> Iterator[Candidate]:
    is_text = path.lower().endswith(_MARKDOWN_ENDINGS)
    keeps_out = () if is_text else (meant,)
    if not path.endswith(_WORKING_ENDINGS):
        title = f"Rename {fault.shown(path)} to {fault.shown(meant)}."
        rename = Candidate(title, (Rename(path, meant), *_relinked(fault, path, meant)), keeps_out=keeps_out)
        is_rewritable = is_text and not fault.project.tree.is_link(path)
        yield _with_references_kept(fault, rename, {path: meant}) if is_rewritable else rename
    if fault.use_links and not _differ_only_in_case(path, meant):
        yield Candidate(f"Link {fault.shown(meant)} to {fault.shown(path)}.", (Link(meant, path),), keeps_out=keeps_out)


def _differ_only_in_case(path: str, other: str) -> bool:
    """Return whether the paths are one on macOS and Windows, where neither could lead to the other."""
    return path.lower() == other.lower()


def _relinked(fault: Fault, path: str, meant: str) -> list[Link]:
    """Return the edits that make the links beside a file follow it."""
    return [Link(link, meant) for link in _links_by_target(fault.project, paths.parent(path)).get(path, ())]


@cached
def _links_by_target(project: Project, folder: str) -> dict[str, list[str]]:
    links: dict[str, list[str]] = {}
    for name in project.tree.listing(folder):
        path = paths.join(folder, name)
        if project.tree.is_link(path):
            links.setdefault(project.tree.resolve(path), []).append(path)
    return links


def _move_skill_folder(fault: Fault, path: str, meant: str) -> Iterator[Candidate]:
    """Yield the ways to move a skill with its scripts and references."""
    tree = fault.project.tree
    folder, new_folder = paths.parent(path), paths.parent(meant)
    if tree.is_present(new_folder) or paths.is_inside(new_folder, folder):
        return
    edits = [Rename(folder, new_folder)]
    if paths.name_of(path) != SKILL_FILE:
        edits.append(Rename(paths.join(new_folder, paths.name_of(path)), meant))
    move = Candidate(f"Move {fault.shown(folder)} to {fault.shown(new_folder)}.", tuple(edits))
    moves = {page: new_folder + page.removeprefix(folder) for page in _pages_below(fault, folder)} | {path: meant}
    yield _with_references_kept(fault, move, moves, moved_folder=folder)
    if fault.use_links:
        yield Candidate(f"Link {fault.shown(new_folder)} to {fault.shown(folder)}.", (Link(new_folder, folder),))


def _pages_below(fault: Fault, folder: str) -> Iterator[str]:
    inventory = fault.project.inventory
    for name in inventory.listing(folder):
        if name.endswith(".md"):
            yield paths.join(folder, name)
    for subfolder in inventory.subfolders(folder):
        yield from _pages_below(fault, subfolder)


def _with_references_kept(
    fault: Fault, move: Candidate, moves: dict[str, str], moved_folder: str | None = None
) -> Candidate:
    """Return `move` with the relative links and imports of the moved files corrected. Any such edit is unsafe."""
    project = fault.project
    edits = []
    for path, new_path in moves.items():
        if paths.parent(path) == paths.parent(new_path) or not project.tree.is_file(path) or project.tree.is_link(path):
            continue
        old = exact_text(project, path)
        new = with_references_moved(project, old, paths.parent(path), paths.parent(new_path), moved_folder)
        if new != old:
            edits.append(text_edit(new_path, old, new))
    if not edits:
        return move
    title = f"{move.title.removesuffix('.')}, and correct its relative links and imports."
    return move._replace(title=title, edits=(*move.edits, *edits), is_safe=False, rewrites=tuple(moves))
