"""The files that `fix` must leave alone, whatever a candidate would gain."""

from ctxtest.discovery.folders import DEPENDENCY_FOLDERS
from ctxtest.discovery.generated import why_generated
from ctxtest.files import paths
from ctxtest.files.edits import Changes, EditRefused, NewFile
from ctxtest.files.project import Project


def refuse_protected(original: Project, changes: Changes) -> None:
    """Raise EditRefused if a change is to a file that is ignored, generated or another repository's."""
    # The folders too, since the proof will ask about each new one.
    original.inventory.ask_about({each for path in changes for each in paths.upwards(path, original.root)})
    for path, new in changes.items():
        shown = original.display_path(path)
        if original.inventory.is_ignored(path):
            raise EditRefused(_ignored(original, path))
        if path in original.inventory.not_checked_out:
            raise EditRefused(f"Git tracks {shown}, but this sparse checkout leaves it out.")
        if original.inventory.submodule_around(path) or not DEPENDENCY_FOLDERS.isdisjoint(shown.split("/")):
            raise EditRefused(f"{shown} belongs to a submodule or an installed dependency.")
        generated = why_generated(original, path)
        if generated:
            raise EditRefused(generated)
        if new and new.is_link and new.origin is None:
            _refuse_private_target(original, path, new)


def _refuse_private_target(original: Project, path: str, link: NewFile) -> None:
    written = link.content.decode(errors="surrogateescape")
    target = original.tree.resolve(paths.normalize(paths.join(paths.parent(path), written)))
    if not paths.is_inside(target, original.root):
        raise EditRefused(f"{original.display_path(target)} is outside the root, so a link would not work for others.")
    if original.inventory.is_ignored(target):
        raise EditRefused(_ignored(original, target))


def _ignored(original: Project, path: str) -> str:
    rule = original.inventory.ignore_rule_for(path)
    because = f", by {rule}" if rule else ""
    return f"Git ignores {original.display_path(path)}{because}."
