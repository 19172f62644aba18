"""Upward searches. Each start folder repeats the search of the one above it, so it goes on from that one's result."""

from collections.abc import Sequence
from itertools import takewhile

from ctxtest.files import paths
from ctxtest.files.project import Project, cached


def holding(project: Project, chain: Sequence[str], names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the folders of `chain` in which one of `names` may be, if only behind a link that leads nowhere.

    `chain` is a folder and those above it, nearest first and with none left out.
    """
    if not chain:
        return ()
    known = _known_holders(project, chain[-1], names)
    new = list(takewhile(lambda folder: folder not in known, chain))
    holders = known[chain[len(new)]] if len(new) < len(chain) else ()
    for folder in reversed(new):
        if any(_may_hold(project, folder, name) for name in names):
            holders = (folder, *holders)
        known[folder] = holders
    return holders


@cached
def _known_holders(project: Project, top: str, names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Return the record that `holding` fills: its result from each folder up to `top`."""
    return {}


def _may_hold(project: Project, folder: str, name: str) -> bool:
    if project.tree.surely_lacks(folder, name):
        return False
    if project.tree.is_present(paths.join(folder, name)):
        return True
    first_name, is_below, _ = name.partition("/")
    return bool(is_below) and project.tree.is_link(paths.join(folder, first_name))
