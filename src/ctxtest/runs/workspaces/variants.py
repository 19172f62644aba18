"""Applies a variant: the context, then `remove`, then `copy`."""

import os
from collections import defaultdict
from contextlib import closing

from ctxtest.contract.patterns import PathPattern, matches_name
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import BlobReader, Git
from ctxtest.files.project import Project
from ctxtest.host import with_slashes
from ctxtest.runs.spec.model import Copy, Spec
from ctxtest.runs.workspaces.context import Context, is_document
from ctxtest.runs.workspaces.layout import (
    FILE,
    LINK,
    PROGRAM,
    BadSource,
    Layout,
    Snapshot,
    is_safe,
    overlaid,
    read_all,
    real_path,
    without,
)
from ctxtest.runs.workspaces.project_versions import Edition
from ctxtest.runs.workspaces.stripping import without_context


def with_context(code: Edition, giver: Edition, *, is_work_tree: bool) -> Layout:
    # An older commit may lack a file of code that today's context imports. The code still needs it.
    deleted = {route for route in code.context.referenced - giver.routes if is_work_tree or is_document(route)}
    wanted = giver.context.own | giver.context.referenced
    given = {route: item for route, item in giver.files.items() if route in wanted}
    return overlaid(without(code.files, code.context.own | deleted), given)


def without_any_context(git: Git, layout: Layout, code: Context, giver: Context) -> Layout:
    """Return the layout of the variant `none`. Some hooks and subagents come with the code, so both contexts count."""
    kept = dict(without(layout, giver.guidance | giver.personas | code.personas))
    readers: dict[tuple[str, str], set[str]] = defaultdict(set)
    for config in giver.configs | code.configs:
        readers[config.route, config.name].add(config.agent)
    with closing(BlobReader(git)) as blobs:
        for (route, name), agents in sorted(readers.items()):
            item = kept.get(route)
            if item is None or item.mode not in (FILE, PROGRAM):
                continue
            content = item.content if isinstance(item, Snapshot) else blobs.read(item, item.size)
            stripped = without_context(name, content, agents)
            if stripped != content:
                kept[route] = Snapshot(item.mode, stripped)
    return kept


def matched_by(project: Project, pattern: PathPattern, layout: Layout) -> set[str]:
    def matches(route: str) -> bool:
        path = paths.join(project.root, route)
        may_be_folder = layout[route].mode == LINK and project.tree.is_folder(path)
        return matches_name(project, pattern, path) or (
            may_be_folder and matches_name(project, pattern, path, is_folder=True)
        )

    return set(filter(matches, layout))


def source_path(project: Project, spec: Spec, copy: Copy) -> str:
    folder = real_path(os.path.dirname(spec.path))
    return paths.normalize(paths.join(folder, project.machine.expand_home(with_slashes(copy.source))))


def read_overlay(project: Project, spec: Spec, copy: Copy) -> Layout:
    """Raises ContextTestError."""
    try:
        return _overlay(project, copy, source_path(project, spec, copy))
    except BadSource as error:
        problem = str(error).replace(paths.join(project.root, ""), "")
    except OSError as error:
        problem = (
            f"{project.display_path(error.filename or copy.source)} cannot be "
            f"read ({error.strerror}). Make it readable."
        )
    raise ContextTestError(f"{spec.name}:{copy.line}: {problem}")


def _overlay(project: Project, copy: Copy, source: str) -> Layout:
    if not os.path.exists(source):
        raise BadSource(f"the source {copy.source} does not exist. Write its path from this file's folder.")
    if not (is_safe(copy.target) or (copy.target == "." and os.path.isdir(source))):
        raise BadSource(f"copy cannot write to {copy.target}. Name a target inside the project, and outside .git.")
    real = real_path(source)
    files = read_all(real, copy.target, lambda path: paths.is_inside(path, project.root) or paths.is_inside(path, real))
    return without(files, _ignored(project, real, copy.target, files))


def _ignored(project: Project, source: str, target: str, files: Layout) -> set[str]:
    """Litter in a source folder, such as `__pycache__`, unless the whole source is ignored."""
    if not (os.path.isdir(source) and paths.is_inside(source, project.root)) or project.inventory.is_ignored(source):
        return set()
    origins = {route: paths.join(source, route.removeprefix(target + "/")) for route in files}
    return {route for route, path in origins.items() if project.inventory.is_ignored(path)}
