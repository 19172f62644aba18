"""The patterns of `applyTo` and `paths`."""

import re
from collections.abc import Callable

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.shell_globs import shell_matcher

EVERYTHING = ("**", "**/*", "*")


def split_patterns(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list) else _split_at_commas(value) if isinstance(value, str) else []
    return tuple(item.strip() for item in items if isinstance(item, str) and item.strip())


def _split_at_commas(text: str) -> list[str]:
    pieces, depth, start = [], 0, 0
    for mark in re.finditer("[{},]", text):
        if mark[0] != ",":
            depth = depth + 1 if mark[0] == "{" else max(depth - 1, 0)
        elif not depth:
            pieces.append(text[start : mark.start()])
            start = mark.end()
    return [*pieces, text[start:]]


@cached
def matcher(project: Project, pattern: str) -> Callable[[str], bool]:
    """A test for a file's path from the root. Raises PatternTooLarge."""
    is_negated = pattern.startswith("!")
    glob = pattern.removeprefix("!").removeprefix("./")
    by_name = "/" not in glob
    # There are no extglobs, and `a/**` does not match a file named `a`.
    glob = re.sub(r"\\.|[(|)]", lambda found: "\\" + found[0][-1], glob)
    test = shell_matcher(glob + "/*" if glob.endswith("/**") else glob)
    # The whole path is tried too, so `!*.py` matches every .py file below the root.
    return lambda route: test(route) != is_negated or (by_name and test(paths.name_of(route)) != is_negated)


def matches(project: Project, pattern: str, route: str) -> bool:
    """False also for a pattern that is `too_large`, which leaves a gap."""
    try:
        return matcher(project, pattern)(route)
    except PatternTooLarge:
        return False


def too_large(project: Project, pattern: str) -> str | None:
    """Completes "The pattern ..."."""
    try:
        matcher(project, pattern)
    except PatternTooLarge as error:
        return str(error)
    return None


def why_dead(project: Project, pattern: str, root: str) -> str | None:
    """Completes "The pattern ...". One that only has no file yet, such as `*.rs`, is not dead."""
    if too_large(project, pattern):
        return None
    if pattern.startswith("/"):
        return "starts with a slash, which no path does"
    if pattern.endswith("/") or project.tree.is_folder(paths.join(root, pattern)):
        return "names a folder, not the files in it: add /**"
    if re.search(r"\w\\[\w*]", pattern):
        return "has a backslash where a slash is needed"
    if pattern.startswith(("'", '"')) or pattern.endswith(("'", '"')):
        return "includes a quotation mark, because the frontmatter is not valid YAML"
    folder = re.split(r"[*?\[{!\\]", pattern.removeprefix("./"))[0].rpartition("/")[0]
    if (
        folder
        and not project.tree.exists(path := paths.join(root, folder))
        and not project.origin.inventory.is_ignored(path)
    ):
        return f"starts with {folder}, and there is no such folder in the root"
    return None
