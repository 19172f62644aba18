"""How much of each description the listing holds."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxtest.agents.claude.extensions import bundled
from ctxtest.agents.claude.extensions.policy import Policy
from ctxtest.agents.claude.extensions.skill import Skill
from ctxtest.agents.claude.measures import columns, first_units, units
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import (
    NO_TEXT,
    Budget,
    Cause,
    Excerpt,
    Gap,
    Graph,
    Node,
    Omission,
    Place,
    Problem,
    Reason,
    SharedCause,
)


class Listed(NamedTuple):
    skill: Skill
    shown_alias: str = ""
    name_only: Reason | None = None
    inserted: int = 0
    """The length of what Claude Code puts between the description and `when_to_use`."""


class _Line(NamedTuple):
    name: str
    head: int
    text: int
    """The length of `: text`, or 0 for a line that has none to lose."""


def fit(project: Project, entries: Sequence[Listed], policy: Policy, bundled_lines: Mapping[str, int]) -> Graph:
    """One message of the listing. Every name is kept, and a description arrives whole or not at all."""
    cut = [_cut(entry, policy.description_limit) for entry in entries]
    lines = [_line(entry, node) for entry, (node, _) in zip(entries, cut, strict=True)]
    lines += [_bundled_line(name, length) for name, length in bundled_lines.items()]
    wanted = sum(line.head + line.text + 1 for line in lines) - 1
    squeezed = _squeezed_out(lines, policy) if wanted > policy.budget else set()
    nodes, problems = [], []
    for entry, (node, problem) in zip(entries, cut, strict=True):
        if node.name in squeezed:
            node, problem = _squeeze(project, entry.skill, policy, wanted)
        nodes.append(node)
        problems += [problem] if problem else []
    budgets = (Budget("skill listing", wanted, policy.budget, "characters"),) if entries else ()
    return Graph(tuple(nodes), tuple(problems), _unknown_ranking(lines, squeezed, policy), budgets=budgets)


def _unknown_ranking(lines: Sequence[_Line], squeezed: set[str], policy: Policy) -> tuple[Gap, ...]:
    """Return a gap if used skills compete for room: Claude Code ranks them by the age of their use too."""
    used = {name for name, count in policy.usage if count > 0} & {line.name for line in lines if line.text}
    if len(used) < 2 or used.isdisjoint(squeezed):
        return ()
    why = (
        "The skill listing has no room for all the skills that you have used, and which keep their descriptions "
        "depends on how long ago that was."
    )
    fix = f"Use --isolated, shorten descriptions, or {policy.budget_fix}."
    return (Gap(Reason(Cause.UNREADABLE, why, fix), skills=True, removes=True),)


def _line(entry: Listed, node: Node) -> _Line:
    head = f"- {node.name} ({entry.shown_alias})" if entry.shown_alias else f"- {node.name}"
    text = re.sub(r"[\t\r\n]+", " ", node.text.text) + "…" * bool(node.lost_bytes)
    escapes = 3 * (text.count("<") + text.count(">"))
    return _Line(node.name, columns(head), 0 if entry.name_only else 2 + columns(text) + escapes + entry.inserted)


def _bundled_line(name: str, length: int) -> _Line:
    head = len(f"- {name}") if name in bundled.COMPETING else length
    return _Line(name, head, length - head)


def _squeezed_out(lines: Sequence[_Line], policy: Policy) -> set[str]:
    room = policy.budget - (sum(line.head + 1 for line in lines) - 1)
    usage, squeezed = dict(policy.usage), set()
    for line in sorted(lines, key=lambda line: -usage.get(line.name, 0)):
        if line.text <= room:
            room -= line.text
        elif line.text:
            squeezed.add(line.name)
    return squeezed


def _cut(entry: Listed, limit: int) -> tuple[Node, Problem | None]:
    node = entry.skill.node
    if entry.name_only:
        return _losing(node, 0, entry.name_only), None
    text = node.text.text
    length = units(text) + (entry.inserted if len(text) > entry.skill.description_length else 0)
    if length <= limit:
        return node, None
    kept = len(first_units(text, limit - 1))
    kept = max(min(kept, entry.skill.description_length), kept - entry.inserted)
    why = (
        f"The description has {length:,} characters with `when_to_use`, and Claude Code lists only the first {limit:,}."
    )
    fix = f"Shorten it by {length - limit:,} characters, or raise `skillListingMaxDescChars`."
    problem = Problem(Code.SKILL_LIST_LIMIT, Place(node.path, node.text.line_at(kept)), why, fix)
    return _losing(node, kept, Reason(Cause.OVER_BUDGET, why, fix)), problem


def _squeeze(project: Project, skill: Skill, policy: Policy, wanted: int) -> tuple[Node, Problem]:
    over = f"Claude Code's skill listing is over its budget of {policy.budget:,} characters"
    message = f"{over}, so `{skill.name}` is listed by name only and the model cannot tell when to use it."
    remedy = f"set `disable-model-invocation` on skills that only people run, or {policy.budget_fix}."
    fix = f"Shorten descriptions, {remedy}"
    reason = Reason(
        Cause.OVER_BUDGET, message, f"Cut {wanted - policy.budget:,} characters from descriptions, {remedy}"
    )
    folder = skill.origin.folder
    shared = SharedCause(
        Place(folder), f"{over}, so some of {project.display_path(folder)} is listed by name only.", fix
    )
    place = Place(skill.path, skill.node.text.line_at(0))
    return _losing(skill.node, 0, reason), Problem(Code.SKILL_LIST_LIMIT, place, message, fix, shared=shared)


def _losing(node: Node, kept: int, reason: Reason) -> Node:
    """`node` with only the first `kept` characters of its text."""
    whole = node.text
    marks = tuple(mark for mark in whole.marks if mark[0] < kept)
    lines = [whole.line_at(kept), whole.line_at(len(whole.text)), *(line for at, line in whole.marks if at >= kept)]
    return node._replace(
        text=Excerpt(whole.text[:kept], marks) if kept else NO_TEXT,
        omissions=(Omission(min(lines), max(lines), reason), *node.omissions),
        lost_bytes=len(whole.text[kept:].encode(errors="replace")) if reason.cause is Cause.OVER_BUDGET else 0,
    )
