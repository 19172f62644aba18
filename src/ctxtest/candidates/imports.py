"""Candidates for a file that names another and does not deliver it: a failed import, or a link that became text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.kit.broken_imports import guess_paths
from ctxtest.candidates.layout import folder_served_by, merge, only_imports
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.references import with_references_moved
from ctxtest.candidates.text_edits import BOM, exact_text, line_end_in, text_edit
from ctxtest.files import paths
from ctxtest.files.edits import Link, Write

_PROSE_ENDINGS = (".md", ".markdown", ".txt")
_OTHER_MARKDOWN_ENDINGS = (".mdc", ".mdx", ".markdown")


def restore_link(fault: Fault) -> Iterator[Candidate]:
    """Yield a real link in place of a file that holds only a path. With no links, yield an import."""
    project, target = fault.project, fault.problem.meant
    path = fault.own_path(fault.problem.place.path)
    if target is None:
        return
    if fault.use_links:
        title = f"Replace {fault.shown(path)}, which holds only a path, with a link to {fault.shown(target)}."
        yield Candidate(title, (Link(path, target),), rewrites=(path,))
        return
    # Git would commit the import as the text of the link, which would then lead nowhere for everyone else.
    if (
        fault.agent.import_line
        and project.tree.is_file(target)
        and not project.origin.inventory.is_tracked_as_link(path)
    ):
        line = _import_of(fault.agent.import_line, path, target)
        content = line + line_end_in(exact_text(project, path))
        title = f"Replace the path in {fault.shown(path)} with the line `{line}`."
        yield Candidate(title, (Write(path, content.encode()),), rewrites=(path,))


def _import_of(import_line: str, importer: str, target: str) -> str:
    relative_path = paths.relative(target, paths.parent(importer)).replace(" ", "\\ ")
    line = import_line.format(relative_path)
    return line if re.match(r"@[A-Za-z0-9._-]", line) else import_line.format(f"./{relative_path}")


class _Mention(NamedTuple):
    """The `@path` that a problem is about, and the text of its file before and after it."""

    importer: str
    target: str
    before: str
    written: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.written + self.after

    @property
    def is_alone_on_its_line(self) -> bool:
        start = self.before.removeprefix(BOM).rpartition("\n")[2]
        return not start and not self.after.partition("\n")[0].strip()


def _find_mention(fault: Fault) -> _Mention | None:
    """Return where the problem's line names its subject, or None unless that is a file which the project shares."""
    project, place = fault.project, fault.problem.place
    importer = project.tree.resolve(place.path)
    target = project.tree.resolve(paths.join(project.root, fault.problem.subject))
    if place.line is None or not project.tree.is_file(target) or not paths.is_inside(target, project.root):
        return None
    if project.inventory.is_ignored(target):
        return None
    text = exact_text(project, importer)
    lines = text.split("\n")
    offset = sum(len(line) + 1 for line in lines[: place.line - 1])
    line = "".join(lines[place.line - 1 : place.line])
    for at_sign in re.finditer("@", line):
        for guess in guess_paths(line[at_sign.end() :]):
            if project.tree.resolve(paths.join(paths.parent(importer), guess)) != target:
                continue
            # The guess has lost its escapes and quotes, and has slashes for backslashes.
            path = "".join(r"[\\/]" if letter == "/" else rf"\\?{re.escape(letter)}" for letter in guess)
            found = re.compile(rf"""@(?:"{path}"|'{path}'|{path})""").match(line, at_sign.start())
            if found:
                start, end = offset + found.start(), offset + found.end()
                return _Mention(importer, target, text[:start], found[0], text[end:])
    return None


def repair_import(fault: Fault) -> Iterator[Candidate]:
    """Yield the import in the form that the agent sees: where it stands, or else on a line of its own."""
    mention = _find_mention(fault) if fault.agent.import_line else None
    if mention is None or fault.agent.import_line is None:
        return
    if mention.target.endswith(_OTHER_MARKDOWN_ENDINGS):
        yield from _import_by_link(fault, mention, fault.agent.import_line)
    importer, old = mention.importer, mention.text
    correct = _import_of(fault.agent.import_line, importer, mention.target)
    gap_before = " " if mention.before.removeprefix(BOM)[-1:].strip() else ""
    gap_after = " " if mention.after[:1].strip() else ""
    is_changed = gap_before or gap_after or re.search(r"""[ "'\\]|^@[^A-Za-z0-9._-]""", mention.written)
    is_emphasized = mention.after.startswith(("*", "_"))  # A space would end the emphasis.
    new = mention.before + gap_before + correct + gap_after + mention.after
    if is_changed and not is_emphasized and new != old:
        title = f"In {fault.shown(importer)}, write the import as `{correct}`, with whitespace around it."
        yield Candidate(title, (text_edit(importer, old, new),), rewrites=(importer,))
    if is_changed or "_" in correct:
        # In a list item, Markdown does not take the underscores of a path for emphasis.
        line = f"- {correct}" if "_" in correct else correct
        title = f"Add the line `{line}` to {fault.shown(importer)}."
        yield Candidate(title, (text_edit(importer, old, _with_paragraph(old, line)),))


def _import_by_link(fault: Fault, mention: _Mention, import_line: str) -> Iterator[Candidate]:
    """Yield an import of a link that ends in .md, for Markdown whose own extension the agent does not import."""
    folder = folder_served_by(mention.importer)
    if folder is None or not fault.use_links:
        return
    stem = paths.name_of(mention.target).rpartition(".")[0]
    link = fault.own_path(paths.join(folder, f"{fault.agent.own_folders[0]}/{stem}.md"))
    if fault.project.tree.is_present(link):
        return
    line = _import_of(import_line, mention.importer, link)
    edit = text_edit(mention.importer, mention.text, mention.before + line + mention.after)
    title = f"Link {fault.shown(link)} to {fault.shown(mention.target)}, and import that in its place."
    yield Candidate(title, (Link(link, mention.target), edit), rewrites=(mention.importer,))


def _with_paragraph(text: str, paragraph: str) -> str:
    line_end = line_end_in(text)
    gap = line_end if text.endswith("\n") else line_end * 2
    return text + gap + paragraph + line_end


def deliver_without_import(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to give the named file to an agent that has no imports. Only a link is safe."""
    mention = None if fault.agent.import_line else _find_mention(fault)
    if mention is None or not mention.target.endswith(_PROSE_ENDINGS):
        return
    importer, target = mention.importer, mention.target
    if fault.use_links and only_imports(fault, importer, target):
        title = f"Replace {fault.shown(importer)}, which has no text of its own, with a link to {fault.shown(target)}."
        yield Candidate(title, (Link(importer, target),), rewrites=(importer,))
    if folder_served_by(target):
        yield from merge(fault, importer, target)
    else:
        yield from _copy_in(fault, mention)


def _copy_in(fault: Fault, mention: _Mention) -> Iterator[Candidate]:
    """Yield a copy of the named file's text in place of the import. The file stays, since people may read it too."""
    importer, target = mention.importer, mention.target
    text = exact_text(fault.project, target).removeprefix(BOM)
    if text.startswith("---"):  # Its frontmatter may scope it, and a copy would always load.
        return
    text = with_references_moved(fault.project, text, paths.parent(target), paths.parent(importer))
    text = text.replace("\r\n", "\n").strip("\n").replace("\n", line_end_in(mention.text))
    if mention.is_alone_on_its_line:
        new = mention.before + text + mention.after
    else:
        new = _with_paragraph(_as_code(mention), text)
    title = f"Copy the text of {fault.shown(target)} into {fault.shown(importer)}, in place of the import."
    yield Candidate(title, (text_edit(importer, mention.text, new),), is_safe=False, rewrites=(importer,))


def stop_importing_rule(fault: Fault) -> Iterator[Candidate]:
    """Yield backticks around the import of a scoped rule, since an import loads it whatever its scope."""
    mention = _find_mention(fault)
    if mention is None or f"/{fault.agent.rule_folder}/" not in mention.target:
        return
    importer = mention.importer
    title = f"In {fault.shown(importer)}, put the import of {fault.shown(mention.target)} in backticks."
    edits = (text_edit(importer, mention.text, _as_code(mention)),)
    yield Candidate(title, edits, is_safe=False, keeps_out=(mention.target,), rewrites=(importer,))


def _as_code(mention: _Mention) -> str:
    """Return the file's text with the mention as a path in backticks, which no agent imports."""
    return f"{mention.before}`{mention.written.removeprefix('@')}`{mention.after}"
