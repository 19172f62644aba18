"""The `generated` key: which outputs are on the disk, and which are still to be generated."""

import re
from collections.abc import Iterable, Iterator

from ctxtest.agents import AGENTS
from ctxtest.contract.patterns import PathPattern, matches_name, parse_pattern, some_matching_files
from ctxtest.discovery.folders import walk_ignored
from ctxtest.files import paths
from ctxtest.files.git import GitError
from ctxtest.files.outputs import Outputs
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry


def with_outputs(disk: Project, written: Iterable[str]) -> Project:
    """Return a project on the disk, with the files that these patterns match as its own."""
    texts = tuple(dict.fromkeys(written))
    patterns = [parse_pattern(text, 0) for text in texts]

    def matches(path: str) -> bool:
        return any(_names(disk, pattern, path) for pattern in patterns)

    files = frozenset(path for path in untracked_files(disk) if matches(path) and not _is_in_inner_root(disk, path))
    return Project(disk.tree, disk.machine, disk.root, disk.git, outputs=Outputs(texts, files, matches))


def untracked_files(disk: Project) -> Iterator[str]:
    """Yield the files and links that Git does not track, except in installed dependencies."""
    if disk.git is None:
        return
    try:
        names = [*disk.git.untracked_files(), *disk.git.ignored_entries()]
    except GitError:  # Every file then counts as tracked.
        return
    yield from (paths.join(disk.root, name) for name in names if not name.endswith("/"))
    # Git lists a folder as one entry also where it ignores each file in it, and not the folder itself.
    listed = {paths.join(disk.root, name.rstrip("/")) for name in names if name.endswith("/")}
    inside = [each for each in disk.inventory.folders if not listed.isdisjoint(paths.upwards(each, disk.root))]
    for folder in (*inside, *walk_ignored(disk).searched):
        entries = disk.inventory.listing(folder).items()
        yield from (paths.join(folder, name) for name, entry in entries if entry is not Entry.FOLDER)


def _names(project: Project, pattern: PathPattern, path: str) -> bool:
    """Return whether `pattern` names `path`. One person's file in a generated folder stays personal."""
    if ".local." in paths.name_of(path) and ".local." not in pattern.text:
        return False
    if matches_name(project, pattern, path):
        return True
    return project.tree.is_link(path) and matches_name(project, pattern, path, is_folder=True)


def _is_in_inner_root(project: Project, path: str) -> bool:
    """Return whether `path` is in another repository, such as a work tree that an agent has made."""
    folders = paths.upwards(paths.parent(path), project.root)[:-1]
    return any(project.tree.exists(paths.join(folder, ".git")) for folder in folders)


@cached
def absent_outputs(project: Project) -> list[PathPattern]:
    """Return the patterns of `generated` whose outputs this version of the project lacks."""
    patterns = (parse_pattern(text, 0) for text in project.outputs.patterns)
    return [pattern for pattern in patterns if not _is_generated_yet(project, pattern)]


def _is_generated_yet(project: Project, pattern: PathPattern) -> bool:
    for path in project.outputs.files:
        if _names(project, pattern, path) and project.tree.is_present(path):
            return True
    # A tracked file that matches too says nothing of an ignored one: `CLAUDE.md` matches at any depth.
    missing = [path for path in examples_of(project, pattern) if not project.tree.is_present(path)]
    if any(map(project.origin.inventory.is_ignored, missing)):
        return False
    return any(_names(project, pattern, path) for path in some_matching_files(project, pattern))


@cached
def examples_of(project: Project, pattern: PathPattern) -> list[str]:
    """Return paths that the pattern would match: itself with its wildcards filled in, and the agents' own names."""
    examples = []
    for spelling in pattern.spellings:
        name = re.sub(r"\*+|\?|\[[^/]*\]", "x", spelling.replace("**/", "")).strip("/")
        path = paths.normalize(paths.join(project.root, name))
        is_file = "." in paths.name_of(path)[1:]
        examples.append(path if is_file else paths.join(path, "x.md"))
    for name in sorted({name for agent in AGENTS.values() for name in agent.context_names}):
        path = paths.join(project.root, name)
        if "." not in paths.name_of(path)[1:]:
            path = paths.join(path, "x/SKILL.md" if name.endswith("skills") else "x.md")
        if _names(project, pattern, path):
            examples.append(path)
    return list(dict.fromkeys(examples))
