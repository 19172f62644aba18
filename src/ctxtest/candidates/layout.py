"""Candidates that bring instructions and skills to an agent: links, imports, renames, and last of all a merge."""

import re
from collections import Counter
from collections.abc import Iterator

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.candidates.model import Candidate, Fault, line_end_of
from ctxtest.files import paths
from ctxtest.files.edits import Edit, Link, Rename, Replace, Write
from ctxtest.files.project import Project, cached
from ctxtest.formats.text import UTF8_DROPPING_BOM, find_garbling, read_text

_MAIN_NAMES = tuple(
    dict.fromkeys(
        name for agent in AGENTS.values() for name in (agent.instruction_file, *agent.other_instruction_files)
    )
)
_BOM = "\ufeff".encode()
_FENCE = (b"```", b"~~~")


def bring_unread(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to give an agent a skill or an instruction file that only other agents get."""
    tree = fault.project.tree
    real = tree.resolve(fault.problem.place.path)
    for folder in paths.upwards(fault.folder or fault.project.root, fault.project.root):
        if paths.name_of(real) == SKILL_FILE:
            yield from _bring_skill(fault, folder, paths.parent(real))
            continue
        names = (paths.join(folder, name) for name in _MAIN_NAMES)
        sources = sorted((path for path in names if tree.resolve(path) == real), key=tree.is_link)
        if sources:
            yield from bring_file(fault, folder, sources[0])
            return


def _bring_skill(fault: Fault, folder: str, real_skill: str) -> Iterator[Candidate]:
    """Yield one link for all of a folder's skills, and failing that one for this skill, if it is that folder's.

    The agent's usual skills folder comes first. Its others serve where Git ignores that one.
    """
    tree = fault.project.tree
    found = _skills_of(fault.project, folder).get(real_skill)
    if found is None:
        return
    source, skill = found
    for name in fault.agent.skill_folders:
        destination = paths.join(folder, name)
        if fault.use_links and not tree.is_present(destination):
            yield _link(fault, destination, source)
        beside_the_others = paths.join(destination, paths.name_of(skill))
        if skill == source or tree.is_present(beside_the_others):
            continue
        if fault.use_links:
            yield _link(fault, beside_the_others, skill)
        else:
            title = f"Move {fault.shown(skill)} to {fault.shown(beside_the_others)}."
            yield Candidate(title, (Rename(fault.own_path(skill), fault.own_path(beside_the_others)),))


@cached
def _skills_of(project: Project, folder: str) -> dict[str, tuple[str, str]]:
    """Return, for the real folder of each skill that `folder` has for any agent, its skills folder and its path."""
    skills: dict[str, tuple[str, str]] = {}
    for name in dict.fromkeys(name for agent in AGENTS.values() for name in agent.skill_folders):
        top = paths.join(folder, name)
        for path in walk(project, top, WalkRules(skipped_names=("node_modules",))).files:
            if paths.name_of(path) == SKILL_FILE:
                skills.setdefault(paths.parent(project.tree.resolve(path)), (top, paths.parent(path)))
    return skills


def bring_instructions(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to give an agent the text of the problem's file, in the folder that this file is for."""
    folder = folder_served_by(fault.problem.place.path)
    if folder:  # A rule or an imported page must not become the main file.
        yield from bring_file(fault, folder, fault.problem.place.path)


def bring_file(fault: Fault, folder: str, source: str) -> Iterator[Candidate]:
    """Yield the ways to make the agent's instruction file in `folder` deliver `source`."""
    tree, agent = fault.project.tree, fault.agent
    own = paths.join(folder, agent.instruction_file)
    if tree.resolve(own) == tree.resolve(source):
        return
    if not tree.is_present(own) or only_imports(fault, own, source):
        yield from _in_place_of(fault, own, source)
        return
    if not tree.is_file(own):
        return
    # Where the main file is a link, its target may be a page for people, such as CONTRIBUTING.md.
    if agent.import_line and not tree.is_link(own) and not _imports(fault, own, source):
        yield from _add_import(fault, own, source)
    yield from _link_second_name(fault, folder, source)
    yield from merge(fault, own, source)


def folder_served_by(path: str) -> str | None:
    """Return the folder of which `path` is some agent's main instruction file, or None if it is no such file."""
    for name in sorted(_MAIN_NAMES, key=len, reverse=True):
        if path.endswith(f"/{name}"):
            return path.removesuffix(f"/{name}") or "/"
    return None


def _in_place_of(fault: Fault, own: str, source: str) -> Iterator[Candidate]:
    """Yield the ways to make `own`, which has no text of its own, deliver `source`."""
    tree = fault.project.tree
    if fault.use_links:
        yield _link(fault, own, source)
    if tree.is_present(own):
        if fault.agent.import_line and tree.is_file(own) and not _imports(fault, own, source):
            yield from _add_import(fault, tree.resolve(own), source)
    elif fault.agent.import_line:
        line = _import_line(fault.agent, own, source)
        title = f"Create {fault.shown(own)} with the line `{line}`."
        yield Candidate(title, (Write(own, f"{line}\n".encode()),))
    elif paths.parent(source) == paths.parent(own) and not tree.is_link(source):
        # This agent has no imports, so it gets the file, and the agent whose file it was gets the import.
        pointer = _pointer(fault, source, own)
        if isinstance(pointer, Write):
            title = f"Rename {fault.shown(source)} to {fault.shown(own)}, and import it from a new one."
            yield Candidate(title, (Rename(source, own), pointer))


def avoid_approval(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to deliver an imported file without the import, which waits for approval in a subfolder."""
    tree, importer = fault.project.tree, fault.problem.place.path
    target = paths.join(fault.project.root, fault.problem.subject)
    folder = folder_served_by(importer)
    if folder is None or not fault.use_links or not tree.is_file(target):
        return
    if only_imports(fault, importer, target):
        yield _link(fault, importer, target)
    elif folder_served_by(target) == folder:
        yield from _link_second_name(fault, folder, target)
        yield from merge(fault, importer, target)
    elif fault.agent.rule_folder and target.endswith(".md") and not tree.is_link(target):
        rule = fault.own_path(f"{folder}/{fault.agent.rule_folder}/{paths.name_of(target)}")
        title = f"Move {fault.shown(target)} to {fault.shown(rule)}, and leave a link in its place."
        yield Candidate(title, (Rename(target, rule), Link(target, rule)), is_safe=False)


def send_once(fault: Fault) -> Iterator[Candidate]:
    """Yield the ways to make two instruction files of a folder one, so that their text is sent once."""
    tree = fault.project.tree
    folder = folder_served_by(fault.problem.place.path)
    if folder is None or not fault.use_links:
        return
    shared = paths.join(folder, _shared_name())
    if not tree.is_file(shared):
        return
    for name in dict.fromkeys(agent.instruction_file for agent in AGENTS.values()):
        other = paths.join(folder, name)
        if not tree.is_file(other) or tree.resolve(other) == tree.resolve(shared):
            continue
        if only_imports(fault, other, shared) or tree.read(other) == tree.read(shared):
            yield _link(fault, other, shared)
        else:
            yield from merge(fault, other, shared)


def _shared_name() -> str:
    """Return the name of the instruction file that most agents read."""
    return Counter(agent.instruction_file for agent in AGENTS.values()).most_common(1)[0][0]


def _link(fault: Fault, path: str, target: str) -> Candidate:
    real = fault.project.tree.resolve(target)
    title = f"Link {fault.shown(path)} to {fault.shown(real)}."
    if fault.project.tree.is_present(path):
        title = f"Replace {fault.shown(path)}, which has no text of its own, with a link to {fault.shown(real)}."
    return Candidate(title, (Link(fault.own_path(path), real),))


def _link_second_name(fault: Fault, folder: str, source: str) -> Iterator[Candidate]:
    """Yield a link under another name that the agent reads, which leaves its main file as it is."""
    for name in fault.agent.other_instruction_files if fault.use_links else ():
        path = paths.join(folder, name)
        if not fault.project.tree.is_present(path):
            yield _link(fault, path, source)


def _import_line(agent: Agent, importer: str, target: str) -> str:
    assert agent.import_line
    return agent.import_line.format(paths.relative(target, paths.parent(importer)))


def _add_import(fault: Fault, importer: str, target: str) -> Iterator[Candidate]:
    content = fault.project.tree.read(importer)
    if find_garbling(content):
        return
    line = _import_line(fault.agent, importer, target)
    title = f"Add the line `{line}` to {fault.shown(importer)}."
    yield Candidate(title, (_appended(importer, content, [line.encode()]),))


def _appended(path: str, content: bytes, lines: list[bytes]) -> Replace:
    """Return the edit that adds lines to the end of a file, as a paragraph of their own."""
    end = line_end_of(content)
    gap = b""
    if content.strip() and not content.endswith(end * 2):
        gap = end if content.endswith(b"\n") else end * 2
    return Replace(path, len(content), len(content), gap + b"".join(line + end for line in lines))


def _is_import_of(fault: Fault, line: str, importer: str, target: str) -> bool:
    written = re.fullmatch(r"@(\S+)", line.strip())
    if written is None:
        return False
    tree = fault.project.tree
    return tree.resolve(paths.join(paths.parent(importer), written[1])) == tree.resolve(target)


def _lines_of(fault: Fault, path: str) -> list[str]:
    return [line for line in read_text(fault.project, path, UTF8_DROPPING_BOM).split("\n") if line.strip()]


def _imports(fault: Fault, importer: str, target: str) -> bool:
    return any(_is_import_of(fault, line, importer, target) for line in _lines_of(fault, importer))


def only_imports(fault: Fault, importer: str, target: str) -> bool:
    """Return whether `importer` is a regular file with nothing in it but imports of `target`, if even that."""
    tree = fault.project.tree
    if tree.is_link(importer) or not tree.is_file(importer):
        return False
    return all(_is_import_of(fault, line, importer, target) for line in _lines_of(fault, importer))


def _pointer(fault: Fault, path: str, target: str) -> Edit | None:
    """Return the edit that makes `path` an import of `target`, or None if no agent that reads it has imports."""
    for agent in AGENTS.values():
        if agent.import_line and agent.instruction_file == paths.name_of(path):
            return Write(path, f"{_import_line(agent, path, target)}\n".encode())
    return None


def merge(fault: Fault, one: str, other: str) -> Iterator[Candidate]:
    """Yield the move of one file's own text into the other, where one of them is the file that most agents read.

    Both are in one folder, so relative links and imports keep working.
    """
    tree = fault.project.tree
    kept, emptied = (one, other) if paths.name_of(one) == _shared_name() else (other, one)
    if paths.name_of(kept) != _shared_name() or paths.parent(kept) != paths.parent(emptied):
        return
    if tree.is_link(kept) or tree.is_link(emptied):
        return
    content, moving = tree.read(kept), tree.read(emptied).removeprefix(_BOM)
    has_frontmatter = moving.startswith(b"---")
    if has_frontmatter or find_garbling(content) or find_garbling(moving):
        return
    pointer = Link(emptied, kept) if fault.use_links else _pointer(fault, emptied, kept)
    if pointer is None:
        return
    lines = [
        line
        for line in _lines_not_in(content, moving)
        if not _is_import_of(fault, line.decode(), importer=emptied, target=kept)
    ]
    text = re.sub(rb"\n{3,}\Z", b"", b"\n".join(lines)).strip(b"\n")
    edits = (_appended(kept, content, text.split(b"\n")), pointer) if text.strip() else (pointer,)
    leaves = "a link to it" if fault.use_links else "an import of it"
    title = f"Move the text of {fault.shown(emptied)} into {fault.shown(kept)}, and leave {leaves}."
    yield Candidate(title, edits, is_safe=False)


def _lines_not_in(content: bytes, moving: bytes) -> Iterator[bytes]:
    """Yield the lines of `moving`, except the prose that `content` already has, and headings with nothing new."""
    known = {line.strip() for line in content.removeprefix(_BOM).splitlines()}
    for section in _sections(moving.replace(b"\r\n", b"\n").split(b"\n")):
        if all(line.strip() in known or not line.strip() for line, _ in section):
            continue
        for line, is_code in section:
            if is_code or line.strip() not in known or not is_prose(line.decode()):
                yield line


def _sections(lines: list[bytes]) -> list[list[tuple[bytes, bool]]]:
    """Return the lines from each heading to the next, each with whether it belongs to a code block."""
    sections: list[list[tuple[bytes, bool]]] = [[]]
    in_code = False
    for line in lines:
        is_fence = line.lstrip().startswith(_FENCE)
        if line.startswith(b"#") and not in_code:
            sections.append([])
        sections[-1].append((line, in_code or is_fence))
        if is_fence:
            in_code = not in_code
    return sections


def is_prose(line: str) -> bool:
    """Return whether a line says something by itself, unlike a heading, a fence, a table's row or a rule."""
    line = line.strip()
    return not line.startswith(("#", "```", "~~~", "|", "<")) and any(character.isalpha() for character in line)
