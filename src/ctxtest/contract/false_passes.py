"""Finds why an assertion may pass only by accident.

Either what it names is a typo for something that matters, or the search of the folders that Git ignores fell short.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ctxtest.agents import AGENTS
from ctxtest.contract.absence import skill_files
from ctxtest.contract.entries import Assertion
from ctxtest.contract.outcome import Outcome, Sighting
from ctxtest.contract.patterns import (
    PathPattern,
    ignored_folders_pointed_at,
    matches_source,
    names_of,
    search_ignored,
    some_matching_files,
)
from ctxtest.contract.subjects import SkillName, subject_of
from ctxtest.discovery.folders import MAX_IGNORED_FOLDERS, at_or_below, walk_ignored, with_any_name
from ctxtest.discovery.scenarios import Scenario, StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Kind, Node, Place, State
from ctxtest.results.states import Status
from ctxtest.wording import series

MAX_TYPOS = 2
_MIN_LETTERS_BESIDE_WILDCARD = 5  # `*.mdc` is no typo for `*.md`.
_WILDCARDS = re.compile(r"[*?]+")


def near_match(
    project: Project, guard: Assertion, agent: str, conditions: StartConditions, meant: PathPattern | None
) -> Outcome | None:
    """Return UNKNOWN for a guard that would fail if its name were corrected.

    `meant` is the pattern of a lower contract as read from that contract's folder, where only that matches files.
    """

    def nodes_of(scenario: Scenario) -> Sequence[Node]:
        return scenario.graph.nodes

    nodes = [node for found in under_each_answer(project, [agent], conditions, nodes_of).values() for node in found]
    states = (State.SENT, State.MANUAL) if guard.manual else (State.SENT,)
    sent = [node for node in nodes if node.state in states and not node.is_mention]
    subject = subject_of(project, guard)
    if guard.source:
        written = guard.source.text
        found = _near_source(project, guard.source, meant, sent)
    else:
        assert isinstance(subject, SkillName)
        written = subject.name
        found = None if any(map(subject.find, nodes)) else _near_skill(project, subject.name, sent)
    if found is None:
        return None
    node, name = found
    sentence = f"Nothing here matches {written}, but the near match {name} is sent."
    entry = f"{{finding: unmatched-pattern, path: {json.dumps(written, ensure_ascii=False)}}}"
    fix = f"Correct the guard. If it is right as it is, add {entry} under allow."
    return Outcome(Status.UNKNOWN, (sentence,), fix, (Sighting(node),), Place(node.path), ("allow",))


@cached
def meant_file(project: Project, path: str) -> str:
    """Return the file that a missing `path` is a likely typo for, or else `path` itself."""
    if project.tree.exists(path) or not paths.is_inside(path, project.root):
        return path
    if project.origin.inventory.is_ignored(path):  # Such a file exists only on some machines.
        return path
    meant = project.root
    for written in paths.relative(path, project.root).split("/"):
        names = project.inventory.listing(meant)
        near = [] if written in names else [name for name in names if _is_typo(written, name)]
        meant = paths.join(meant, near[0] if near else written)
    return meant if project.tree.is_file(meant) else path


def _near_skill(project: Project, name: str, sent: Sequence[Node]) -> tuple[Node, str] | None:
    """Return a sent skill with almost that name, and the name that it has."""
    for node in (node for node in sent if node.kind is Kind.SKILL):
        for listed in (node.name, *node.aliases):
            if not _is_typo(name, listed) or name in skill_files(project):
                continue
            folder = paths.parent(node.path)
            if paths.name_of(node.path).lower() == "skill.md":
                beside = f"{paths.parent(folder)}/{name}/SKILL.md"
            else:
                beside = f"{folder}/{name}.md"
            if not project.origin.inventory.is_ignored(beside):
                return node, listed
    return None


def _near_source(
    project: Project, pattern: PathPattern, meant: PathPattern | None, sent: Sequence[Node]
) -> tuple[Node, str] | None:
    """Return a sent file that the corrected pattern matches, and the name by which it does."""
    for node in sent:
        if meant and matches_source(project, meant, node.path):
            return node, project.display_path(node.path)
        for name in names_of(project, node.path):
            if any(_is_mistyped(project, pattern._replace(spellings=(each,)), name) for each in pattern.spellings):
                return node, project.display_path(name)
    return None


@cached
def _is_mistyped(project: Project, pattern: PathPattern, path: str) -> bool:
    """Return whether `pattern`, which has no braces, names nothing here, and matches `path` with one part corrected."""
    parts, names = pattern.spellings[0].split("/"), path.split("/")
    for index, part in enumerate(parts):
        for depth, name in enumerate(names):
            for correction in _corrections(part, name):
                corrected = "/".join([*parts[:index], correction, *parts[index + 1 :]])
                if not matches_source(project, pattern._replace(spellings=(corrected,)), path):
                    continue
                folder = "/".join(names[:depth])
                is_real = project.tree.exists(f"{folder}/{part}") or bool(some_matching_files(project, pattern))
                if not is_real and not _is_ignored(project, "/".join([folder, *parts[index:]])):
                    return True
    return False


def _corrections(part: str, name: str) -> Iterator[str]:
    """Yield what one part of a pattern would be, if it was meant for the file or folder `name`."""
    pieces = _WILDCARDS.split(part)
    if len(pieces) == 1:
        if _is_typo(part, name):
            yield name
        return
    for piece in (piece for piece in pieces if len(piece) >= _MIN_LETTERS_BESIDE_WILDCARD and piece not in name):
        sizes = range(len(piece) - MAX_TYPOS, len(piece) + MAX_TYPOS + 1)
        stretches = {name[start : start + size] for size in sizes for start in range(len(name) - size + 1)}
        yield from (part.replace(piece, stretch, 1) for stretch in stretches if _is_typo(piece, stretch))


def _is_ignored(project: Project, glob: str) -> bool:
    """Return whether Git would ignore a file that `glob` names. Such files exist only on some machines."""
    example = paths.normalize(_WILDCARDS.sub("x", glob))
    examples = [example, f"{example}/x.md"]
    if glob.endswith("*"):
        examples.append(f"{example}.md")
    return any(map(project.origin.inventory.is_ignored, examples))


@lru_cache(maxsize=4096)
def _is_typo(written: str, name: str) -> bool:
    """Return whether the names differ, in case or by MAX_TYPOS letters. Most letters must stay: `db` is not `ui`."""
    edits = min(MAX_TYPOS, (max(len(written), len(name)) - 1) // 2)
    return written != name and _is_within(written.casefold(), name.casefold(), edits)


def _is_within(first: str, second: str, edits: int) -> bool:
    """Return whether that many added, dropped, changed or swapped letters turn `first` into `second`."""
    if first == second:
        return True
    if edits <= 0 or abs(len(first) - len(second)) > edits:
        return False
    same = 0
    while first[same : same + 1] == second[same : same + 1]:
        same += 1
    first, second = first[same:], second[same:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[:2][::-1]:
        rests.append((first[2:], second[2:]))
    return any(_is_within(*rest, edits - 1) for rest in rests)


def further_context_folders(scenario: Scenario, assertion: Assertion) -> tuple[str, ...]:
    """Return the ignored folders with context that only this assertion's `source` or `ignore` brings within reach."""
    if scenario.is_settled:
        return ()
    return _further_context_folders(scenario.project, scenario.agent.id, assertion.source, assertion.ignore)


@cached
def _further_context_folders(
    project: Project, agent: str, source: PathPattern | None, ignore: tuple[PathPattern, ...]
) -> tuple[str, ...]:
    further = search_ignored(project, ignore).searched[len(walk_ignored(project).searched) :]
    if source:
        further += ignored_folders_pointed_at(project, source)
    return tuple(with_any_name(project, further, AGENTS[agent].context_names))


def left_out_folders(scenario: Scenario, assertion: Assertion) -> list[str]:
    """Return the ignored folders below the start folder that were skipped on purpose, as a report shows them."""
    if scenario.is_settled:
        return []
    left_out = _left_out_folders(scenario.project, assertion.source, assertion.ignore)
    return [scenario.project.display_path(folder) for folder in at_or_below(left_out, scenario.launch.cwd)[1:]]


@cached
def _left_out_folders(project: Project, source: PathPattern | None, ignore: tuple[PathPattern, ...]) -> list[str]:
    opened = set(ignored_folders_pointed_at(project, source)) if source else set()
    return [folder for folder in search_ignored(project, ignore).left_out if folder not in opened]


def cut_short(project: Project, ignore: tuple[PathPattern, ...], tops: tuple[str, ...]) -> Outcome | None:
    """Return UNKNOWN if the search stopped at its limit before it had seen all that is below `tops`."""
    if not any(_has_unreached(project, ignore, top) for top in tops):
        return None
    largest = _largest_ignored_folders(project, ignore)
    sentence = (
        f"It was not found, but the search stopped after {MAX_IGNORED_FOLDERS:,} folders that Git ignores. "
        f"Most are in {series(largest)}."
    )
    fix = f"List the folders that hold only build output under ignore, as in ignore: [/{largest[0]}/]."
    return Outcome(Status.UNKNOWN, (sentence,), fix, settled_by=("ignore",))


@cached
def _has_unreached(project: Project, ignore: tuple[PathPattern, ...], top: str) -> bool:
    unreached = search_ignored(project, ignore).unreached
    return any(paths.is_inside(folder, top) or paths.is_inside(top, folder) for folder in unreached)


@cached
def _largest_ignored_folders(project: Project, ignore: tuple[PathPattern, ...]) -> list[str]:
    """Return the outermost ignored folders that cost the search the most, as a report shows them."""
    walk = search_ignored(project, ignore)
    met = sorted([*walk.searched, *walk.unreached])
    entered = sorted(set(project.inventory.ignored_folders).difference(walk.left_out))
    sizes = Counter({top: len(at_or_below(met, top)) for top in entered})
    return [project.display_path(top) for top, _ in sizes.most_common(3)]
