"""The project as a commit has it, or as the work tree does, with its context picked out."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.commit import CommitContents
from ctxtest.files.git import BlobReader, Git
from ctxtest.files.machine import CLEAN_MACHINE
from ctxtest.files.mounted import Contents, FencedStore, MountedStore
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Tree
from ctxtest.files.versions import without_ignored
from ctxtest.runs.workspaces.context import Context, find_context
from ctxtest.runs.workspaces.hidden_files import HiddenFiles
from ctxtest.runs.workspaces.layout import (
    LINK,
    Layout,
    Snapshot,
    is_safe,
    read_all,
    read_file,
    read_link,
    real_path,
    under,
)


class ProjectVersion(NamedTuple):
    """The files of a commit or of the work tree, and which of them are context."""

    relative_paths: set[str]
    """All that it has, except the hidden files."""
    context: Context
    files: Layout
    """Of the work tree, the context alone."""
    warnings: tuple[str, ...] = ()


def commit_version(project: Project, git: Git, commit: str, hidden_files: HiddenFiles) -> ProjectVersion:
    """Return the project as a commit has it."""
    rows = git.files_of(commit)
    with closing(BlobReader(git)) as blobs:
        contents = CommitContents(git, blobs, commit, project.root, project.tree)
        relative_paths, context = _survey(project, contents.entries(), contents, hidden_files)
        files = {relative: rows[relative] for relative in relative_paths}
        links = {relative: blobs.read(row, row.size) for relative, row in files.items() if row.mode == LINK}
    # An absolute link would lead from a workspace back into the user's own files.
    turned = {
        relative: Snapshot(LINK, os.fsencode(paths.relative(target, paths.parent(paths.join(project.root, relative)))))
        for relative, text in links.items()
        if paths.is_inside(target := paths.normalize(os.fsdecode(text)), project.root)
    }
    return ProjectVersion(relative_paths, context, {**files, **turned})


def work_tree_version(project: Project, hidden_files: HiddenFiles) -> ProjectVersion:
    """Return the project as the work tree has it, except what Git ignores."""
    visible = without_ignored(project)
    entries = {paths.relative(path, project.root): visible.tree.store.entry(path) for path in visible.inventory.files()}
    entries = {relative: entry for relative, entry in entries.items() if entry is not Entry.SPECIAL}
    relative_paths, context = _survey(project, entries, project.tree.store, hidden_files)
    files: dict[str, Snapshot] = {}
    warnings = []
    for relative in sorted(context.own | context.referenced):
        path = paths.join(project.root, relative)
        if entries[relative] is not Entry.LINK:
            files[relative] = read_file(path)
        elif link := read_link(path, project.root):
            files[relative] = link
        elif relative in context.guidance and os.path.exists(path):
            # A copy, so that no run can change it for the next.
            files |= read_all(real_path(path), relative, lambda _: True)
        else:
            relative_paths.remove(relative)
            warnings.append(f"{relative} is a link out of the project, so workspaces lack it. Put a copy in its place.")
    own, guidance = (each | under(files, each) for each in (context.own, context.guidance))
    return ProjectVersion(relative_paths, context._replace(own=own, guidance=guidance), files, tuple(warnings))


def _survey(
    project: Project, entries: Mapping[str, Entry], contents: Contents, hidden_files: HiddenFiles
) -> tuple[set[str], Context]:
    hidden = hidden_files.among(entries)
    entries = {relative: entry for relative, entry in entries.items() if relative not in hidden and is_safe(relative)}
    store = MountedStore(project.root, entries, contents, FencedStore(project.root, project.tree.store))
    alone = Project(
        Tree(store), CLEAN_MACHINE._replace(platform=project.machine.platform), project.root, is_isolated=True
    )
    context = find_context(alone, entries, paths.normalize(paths.join(project.root, hidden_files.start)))
    return entries.keys() - (under(entries, hidden_files.sources) - context.own - context.referenced), context
