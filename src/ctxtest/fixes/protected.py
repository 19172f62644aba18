"""The files that `fix` must leave alone, whatever a candidate would gain."""

from ctxtest.candidates.protected import why_ignored, why_protected
from ctxtest.files import paths
from ctxtest.files.editing import Changes, EditRefused, NewFile
from ctxtest.files.project import Project


def refuse_protected(original: Project, changes: Changes) -> None:
    """Raise EditRefused if a change is to a file that is ignored, generated or another repository's."""
    # The folders too, since the proof will ask about each new one.
    original.inventory.ask_about({each for path in changes for each in paths.upwards(path, original.root)})
    for path, new in changes.items():
        reason = why_protected(original, path)
        if reason:
            raise EditRefused(reason)
        if new and new.is_link and new.origin is None:
            _refuse_private_target(original, path, new)


def _refuse_private_target(original: Project, path: str, link: NewFile) -> None:
    written = link.content.decode(errors="surrogateescape")
    target = original.tree.resolve(paths.normalize(paths.join(paths.parent(path), written)))
    if not paths.is_inside(target, original.root):
        raise EditRefused(f"{original.display_path(target)} is outside the root, so a link would not work for others.")
    # A rule such as `.claude/skills/` ignores no link, but keeps that place for a script or for one person.
    inside = paths.join(path, "x")
    if original.tree.is_folder(target) and original.inventory.is_ignored(inside):
        rule = original.inventory.ignore_rule_for(inside)
        raise EditRefused(f"Git ignores a folder at {original.display_path(path)}, by {rule}.")
    if original.inventory.is_ignored(target):
        raise EditRefused(why_ignored(original, target))
