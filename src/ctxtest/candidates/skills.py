"""Candidates for a skill or a subagent that an agent skips because of its frontmatter, or because it is a link."""

import re
from collections.abc import Iterator

from ctxtest.agents.kit.frontmatter_faults import SKILL_KEYS
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.candidates import frontmatter
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.references import has_references
from ctxtest.candidates.text_edits import BOM, exact_text, text_edit
from ctxtest.files import paths
from ctxtest.files.edits import Link, Rename, Unlink
from ctxtest.wording import series


def repair_frontmatter(fault: Fault) -> Iterator[Candidate]:
    """Yield the repair of the syntax alone, and then that repair with a `name`, which only some agents require."""
    path = fault.problem.place.path
    if fault.problem.meant or not path.endswith(".md"):
        return
    real = fault.project.tree.resolve(path)
    old = exact_text(fault.project, real)
    opened = frontmatter.with_frontmatter_first(old.removeprefix(BOM), SKILL_KEYS)
    spaced = frontmatter.with_spaces_after_keys(opened.text)
    quoted = frontmatter.with_values_quoted(spaced)
    fields = frontmatter.fields_of(quoted)
    if not fields:
        return

    actions = []
    if opened.text != old.removeprefix(BOM):
        actions.append("make `---` the first line")
    if spaced != opened.text:
        actions.append("put a space after each key's colon")
    if quoted != spaced:
        before = frontmatter.fields_of(spaced)
        keys = [
            f"`{key}`" for key in before if key in fields and before[key].value.written != fields[key].value.written
        ]
        actions.append(f"quote {series(keys)}")
    repairs = [(quoted, actions)]
    name = _name_from_path(path)
    if name and "name" not in fields and "description" in fields:
        written = name if re.fullmatch(r"[A-Za-z][\w-]*", name) else frontmatter.quote(name)
        named = frontmatter.with_lines_at(quoted, quoted.index("\n") + 1, [f"name: {written}"])
        repairs.append((named, [*actions, f"add `name: {written}`"]))
    if old.startswith(BOM):
        # The mark stays if the agents take the file with it.
        with_mark = [(BOM + text, done) for text, done in repairs]
        repairs = with_mark + [(text, ["remove the byte order mark", *done]) for text, done in repairs]

    for text, done in repairs:
        if done:
            title = f"In {fault.shown(real)}, {series(done)}."
            yield Candidate(title, (text_edit(real, old, text),), is_safe=not opened.moves_prose, rewrites=(real,))


def repair_rule_frontmatter(fault: Fault) -> Iterator[Candidate]:
    """Yield the same repairs for a rule that an agent drops because of its frontmatter."""
    if fault.problem.subject == "frontmatter":
        yield from repair_frontmatter(fault)


def _name_from_path(path: str) -> str:
    """Return the name that agents give a skill or a subagent that declares none."""
    if paths.name_of(path) == SKILL_FILE:
        return paths.name_of(paths.parent(path))
    return paths.name_of(path).partition(".")[0]


def replace_linked_file(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to make a linked SKILL.md a regular file: link its folder instead, or turn the link round."""
    tree, place = fault.project.tree, fault.problem.place
    link = fault.own_path(place.path)
    is_about_the_text = place.line is not None
    if paths.name_of(link) != SKILL_FILE or not tree.is_link(link) or is_about_the_text or not fault.use_links:
        return
    real = tree.resolve(link)
    if not tree.is_file(real) or not paths.is_inside(real, fault.project.root):
        return
    folder, real_folder = paths.parent(link), paths.parent(real)
    inside = [paths.join(folder, name) for name in tree.listing(folder)]
    mirrors_real_folder = all(
        tree.is_link(path) and tree.resolve(path) == paths.join(real_folder, paths.name_of(path)) for path in inside
    )
    if mirrors_real_folder and not paths.is_inside(folder, real_folder):
        title = f"Replace {fault.shown(folder)}, which holds only links, with a link to {fault.shown(real_folder)}."
        yield Candidate(title, (*map(Unlink, inside), Link(folder, real_folder)))
    if not has_references(fault.project, real):
        title = f"Move {fault.shown(real)} to {fault.shown(link)}, and leave a link in its place."
        yield Candidate(title, (Unlink(link), Rename(real, link), Link(real, link)))
