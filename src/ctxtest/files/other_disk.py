"""A project as the other kind of disk shows it: one that ignores case if this one does not, and the reverse."""

from ctxtest.files.letter_case import CaseRule
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Tree


@cached
def ignores_case(project: Project) -> bool:
    """Return whether the project's files are found under their names in any case."""
    return project.tree.ignores_case(project.root)


@cached
def on_other_disk(project: Project) -> Project:
    """Return the same files on the same machine, with the other rule for the case of their names."""
    tree = Tree(project.tree.store, CaseRule(project.root, not ignores_case(project)))
    return Project(
        tree,
        project.machine,
        project.root,
        project.git,
        origin=None if project.origin is project else project.origin,
        is_isolated=project.is_isolated,
        git_failure=project.git_failure,
        commit=project.commit,
        outputs=project.outputs,
    )


def as_on_linux(project: Project) -> Project:
    """Return the project with each file found under its exact name alone."""
    return on_other_disk(project) if ignores_case(project) else project
