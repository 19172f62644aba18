"""The relative links and imports of a Markdown file, which must keep working when its text moves."""

import re
from collections.abc import Iterator

from ctxtest.candidates.text_edits import exact_text, with_spans_replaced
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.formats.markdown import fenced_blocks, unquoted

_REFERENCE = re.compile(
    r"`[^`\n]*+`"  # Code is passed over.
    r"|\][(:][ \t]*+<(?P<bracketed>[^<>\n#?]++)"
    r"|\][(:][ \t]*+(?P<link>(?:[^\s()#?]|\([^\s()]*+\))++)"
    r"|\b(?:src|href)=[\"'](?P<html>[^\"'\n#?]++)"
    r"|(?<![^\s(*_])@(?P<imported>(?:\\ |[^\s`#])*[\w/])"
)


def has_references(project: Project, path: str) -> bool:
    """Return whether a file has a relative link or import that leads somewhere. Raises Unreadable."""
    return any(_references(project, exact_text(project, path), paths.parent(path)))


def with_references_moved(
    project: Project, text: str, folder: str, new_folder: str, moved_folder: str | None = None
) -> str:
    """Return `text`, which was written in `folder`, with its relative links and imports as `new_folder` needs them.

    What is in `moved_folder` moves with the text, so references to that stay.
    """
    if folder == new_folder:
        return text
    replacements = []
    for start, end in _references(project, text, folder):
        written = text[start:end]
        target = paths.normalize(paths.join(folder, written))
        if moved_folder and paths.is_inside(target, moved_folder):
            continue
        moved = paths.relative(target, new_folder)
        if written.startswith("./") and not moved.startswith("../"):
            moved = f"./{moved}"
        replacements.append((start, end, f"{moved}/" if written.endswith("/") else moved))
    return with_spans_replaced(text, replacements)


def _references(project: Project, text: str, folder: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each relative path, outside code, that names something which exists."""
    in_code = {number for block in fenced_blocks(text) for number in block} if "```" in text or "~~~" in text else set()
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        for found in () if number in in_code else _REFERENCE.finditer(line):
            if found.lastgroup is None:
                continue
            relative_path = unquoted(found[found.lastgroup]).replace("\\ ", " ")
            target = paths.normalize(paths.join(folder, relative_path))
            if not paths.is_absolute(relative_path) and project.tree.exists(target):
                yield offset + found.start(found.lastgroup), offset + found.end(found.lastgroup)
        offset += len(line) + 1
