"""The files that no edit may touch, whatever it would gain."""

from ctxtest.discovery.folders import DEPENDENCY_FOLDERS
from ctxtest.discovery.generated import why_generated
from ctxtest.files.project import Project


def why_protected(project: Project, path: str) -> str | None:
    """Return a sentence if `path` is ignored, generated or another repository's, or None if it may be edited."""
    shown = project.display_path(path)
    inventory = project.origin.inventory
    if inventory.is_ignored(path):
        return why_ignored(project, path)
    if path in inventory.not_checked_out:
        return f"Git tracks {shown}, but this sparse checkout leaves it out."
    if project.inventory.submodule_around(path) or not DEPENDENCY_FOLDERS.isdisjoint(shown.split("/")):
        return f"{shown} belongs to a submodule or an installed dependency."
    return why_generated(project, path)


def why_ignored(project: Project, path: str) -> str:
    """Return the sentence that says by which rule Git ignores `path`."""
    rule = project.origin.inventory.ignore_rule_for(path)
    because = f", by {rule}" if rule else ""
    return f"Git ignores {project.display_path(path)}{because}."
