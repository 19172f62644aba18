"""What the settings say about the skill listing, and how much of each description it holds."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxtest.agents.claude.extension_files import denied_by
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.skill_files import Skill
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.javascript import utf16_length, utf16_prefix
from ctxtest.formats.value_types import value_at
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

BUNDLED_LINE_LENGTHS = {
    "dataviz": 1447,
    "update-config": 707,
    "keybindings-help": 248,
    "code-review": 1075,
    "simplify": 188,
    "fewer-permission-prompts": 191,
    "loop": 344,
    "claude-api": 1184,  # Its two line breaks have no width.
    "workflow-authoring": 252,
    "run": 368,
    "plugin-authoring": 275,
    "init": 67,
    "security-review": 90,
}
"""Each skill that Claude Code 2.1.358 lists by itself, and the length of its line. These change with each version."""

_UNLISTED_BUNDLED = (
    "agents auto-mode-setup autocompact batch clear color compact config context debug deep-research doctor effort "
    "fast focus goal heapdump insights list-agents mcp model output-style recap reload-plugins reload-skills rename "
    "run-skill-generator team-onboarding usage verify"
)
BUNDLED_NAMES = frozenset((*BUNDLED_LINE_LENGTHS, *_UNLISTED_BUNDLED.split()))
"""Every bundled skill and built-in command."""

_ALWAYS_BUNDLED = ("plugin-authoring",)
_COMPETING_BUNDLED = ("init", "security-review")
"""Over budget these compete for their descriptions, last of all. The other bundled skills keep theirs."""

_BUDGET_VARIABLE = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
_DEFAULT_MAX_DESCRIPTION = 1536
_DEFAULT_FRACTION = 0.01
_SMALL_MODELS = r"claude-(?:opus|sonnet|haiku)-4-[56](?!\d)|claude-sonnet-4-\d{8}"
_LARGE_MODELS = r"(?:default|opus|opusplan|sonnet|haiku|claude-(?:opus-(?:4-7|5-6)|sonnet-5(?:-6)?|haiku-5-5))$"


class SkillOverride(NamedTuple):
    """One entry of the `skillOverrides` setting."""

    name: str
    mode: str
    place: Place


class ListingPolicy(NamedTuple):
    """All that the settings say about the skill listing, as a value that start folders can share."""

    budget: int
    budget_fix: str
    """The clause that says how to get a larger budget."""
    max_description: int
    overrides: tuple[SkillOverride, ...]
    usage: tuple[tuple[str, float], ...]
    """How often each skill has been used."""
    bundled: tuple[str, ...]
    no_listing: Reason | None
    """Why the model gets no listing at all. Slash commands stay."""
    notes: tuple[str, ...]


def read_policy(project: Project, settings: Settings, no_skill_tool: Reason | None) -> ListingPolicy:
    """Return the policy of these settings. `no_skill_tool` says why the main agent cannot use skills, if it cannot."""
    max_description = settings.value("skillListingMaxDescChars")
    no_bundled = settings.value("disableBundledSkills")
    overrides = settings.entries("skillOverrides")
    fixed_budget = _fixed_budget(settings)
    model = _model(settings)
    note = f"Claude Code's skill list budget for the model {model} was never observed, so the default model's is used."
    return ListingPolicy(
        budget=fixed_budget or _model_budget(settings, model),
        budget_fix=f"raise {_BUDGET_VARIABLE}" if fixed_budget else "raise `skillListingBudgetFraction`",
        max_description=int(max_description.value) if max_description else _DEFAULT_MAX_DESCRIPTION,
        overrides=tuple(SkillOverride(name, setting.value, setting.place) for name, setting in overrides.items()),
        usage=_usage(settings),
        bundled=_ALWAYS_BUNDLED if no_bundled and no_bundled.value else tuple(BUNDLED_LINE_LENGTHS),
        no_listing=_why_no_listing(project, settings) or no_skill_tool,
        notes=() if fixed_budget or _is_known_model(model) else (note,),
    )


def _why_no_listing(project: Project, settings: Settings) -> Reason | None:
    for rule in settings.strings("permissions", "deny"):
        if rule.value in ("Skill", "Skill(*)"):
            return denied_by(project, rule, "the model gets no skill listing", Cause.MANUAL_ONLY)
    off = settings.switch("CLAUDE_CODE_DISABLE_ATTACHMENTS")
    return off._replace(cause=Cause.MANUAL_ONLY) if off else None


def _fixed_budget(settings: Settings) -> int:
    """Return the budget that the variable sets, or 0."""
    written = settings.env.get(_BUDGET_VARIABLE, "").strip()
    return int(written) if re.fullmatch(r"[0-9]{1,15}", written) else 0


def _model(settings: Settings) -> str:
    setting = settings.value("model")
    configured = setting.value if setting else ""
    return (settings.env.get("ANTHROPIC_MODEL") or configured or "default").lower()


def _is_known_model(model: str) -> bool:
    name = model.removesuffix("[1m]")
    return bool(re.search(_SMALL_MODELS, name) or re.match(_LARGE_MODELS, name))


def _model_budget(settings: Settings, model: str) -> int:
    """Return a fraction of the model's context window, in characters."""
    is_small = bool(re.search(_SMALL_MODELS, model.removesuffix("[1m]")))
    is_wide = (model.endswith("[1m]") or not is_small) and not settings.flag("CLAUDE_CODE_DISABLE_1M_CONTEXT")
    tokens = 1_000_000 if is_wide else 200_000
    characters_per_token = 4 if is_small else 3
    setting = settings.value("skillListingBudgetFraction")
    fraction: float = setting.value if setting else _DEFAULT_FRACTION
    return max(1, math.floor(tokens * characters_per_token * fraction))


def _usage(settings: Settings) -> tuple[tuple[str, float], ...]:
    counts = {name: value_at(use, "usageCount") for name, use in settings.skill_usage.items()}
    return tuple((name, count) for name, count in counts.items() if isinstance(count, int | float))


class ListingEntry(NamedTuple):
    """A skill that has won its name and gets a line."""

    skill: Skill
    shown_alias: str = ""
    name_only: Reason | None = None
    """Why a setting leaves out its description."""
    inserted: int = 0
    """The length of what Claude Code puts between the description and `when_to_use`."""


class _LineWidths(NamedTuple):
    name: str
    head: int
    """The part that always stays."""
    text: int
    """The `: description` part, or 0 for a line that has none to lose."""


def fit_to_budget(
    project: Project, entries: Sequence[ListingEntry], policy: ListingPolicy, bundled_lines: Mapping[str, int]
) -> Graph:
    """Return one message of the listing. Every name is kept, and a description arrives whole or not at all."""
    shortened = [_shorten(entry, policy.max_description) for entry in entries]
    lines = [_widths(entry, node) for entry, (node, _) in zip(entries, shortened, strict=True)]
    lines += [_bundled_widths(name, length) for name, length in bundled_lines.items()]
    line_breaks = len(lines) - 1
    wanted = sum(line.head + line.text for line in lines) + line_breaks
    squeezed = _squeezed_out(lines, policy) if wanted > policy.budget else set()
    nodes = []
    problems = []
    for entry, (node, problem) in zip(entries, shortened, strict=True):
        if node.name in squeezed:
            node, problem = _without_description(project, entry.skill, policy, wanted)
        nodes.append(node)
        if problem:
            problems.append(problem)
    budgets = (Budget("skill listing", wanted, policy.budget, "characters"),) if entries else ()
    return Graph(tuple(nodes), tuple(problems), _unknown_ranking(lines, squeezed, policy), budgets=budgets)


def _columns(text: str) -> int:
    """Return the width of `text` in a terminal, which is what the budget counts."""
    return len(text) if text.isascii() else sum(map(_columns_of_character, text))


def _columns_of_character(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _widths(entry: ListingEntry, node: Node) -> _LineWidths:
    head = f"- {node.name} ({entry.shown_alias})" if entry.shown_alias else f"- {node.name}"
    if entry.name_only:
        return _LineWidths(node.name, _columns(head), 0)
    text = re.sub(r"[\t\r\n]+", " ", node.text.text).replace("<", "&lt;").replace(">", "&gt;")
    if node.lost_bytes:
        text += "…"
    return _LineWidths(node.name, _columns(head), _columns(f": {text}") + entry.inserted)


def _bundled_widths(name: str, length: int) -> _LineWidths:
    head = len(f"- {name}") if name in _COMPETING_BUNDLED else length
    return _LineWidths(name, head, length - head)


def _squeezed_out(lines: Sequence[_LineWidths], policy: ListingPolicy) -> set[str]:
    """Return the names whose descriptions find no room. The most used go first, and then the listing's order holds."""
    line_breaks = len(lines) - 1
    room = policy.budget - sum(line.head for line in lines) - line_breaks
    usage = dict(policy.usage)
    squeezed = set()
    for line in sorted(lines, key=lambda line: -usage.get(line.name, 0)):
        if line.text <= room:
            room -= line.text
        elif line.text:
            squeezed.add(line.name)
    return squeezed


def _unknown_ranking(lines: Sequence[_LineWidths], squeezed: set[str], policy: ListingPolicy) -> tuple[Gap, ...]:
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


def _shorten(entry: ListingEntry, limit: int) -> tuple[Node, Problem | None]:
    """Return the entry's node within the limit for one description, and the problem if that cuts it."""
    node = entry.skill.node
    if entry.name_only:
        return _keep_start(node, 0, entry.name_only), None
    text = node.text.text
    description_length = entry.skill.description_length
    length = utf16_length(text)
    if len(text) > description_length:
        length += entry.inserted
    if length <= limit:
        return node, None
    kept = len(utf16_prefix(text, limit - 1))  # An ellipsis takes the last place.
    if kept > description_length:
        kept = max(description_length, kept - entry.inserted)
    why = (
        f"The description has {length:,} characters with `when_to_use`, and Claude Code lists only the first {limit:,}."
    )
    fix = f"Shorten it by {length - limit:,} characters, or raise `skillListingMaxDescChars`."
    place = Place(node.path, node.text.line_at(kept))
    problem = Problem(Code.SKILL_LIST_LIMIT, place, why, fix, subject="skillListingMaxDescChars")
    return _keep_start(node, kept, Reason(Cause.OVER_BUDGET, why, fix)), problem


def _without_description(project: Project, skill: Skill, policy: ListingPolicy, wanted: int) -> tuple[Node, Problem]:
    """Return the node and the problem of a skill whose description finds no room."""
    over = f"Claude Code's skill listing is over its budget of {policy.budget:,} characters"
    message = f"{over}, so `{skill.name}` is listed by name only and the model cannot tell when to use it."
    other_ways = f"set `disable-model-invocation` on skills that only people run, or {policy.budget_fix}."
    fix = f"Shorten descriptions, {other_ways}"
    exact_fix = f"Cut {wanted - policy.budget:,} characters from descriptions, {other_ways}"
    shared = SharedCause(Place(project.root), f"{over}, so some skills are listed by name only.", fix)
    place = Place(skill.path, skill.node.text.line_at(0))
    node = _keep_start(skill.node, 0, Reason(Cause.OVER_BUDGET, message, exact_fix))
    return node, Problem(Code.SKILL_LIST_LIMIT, place, message, fix, shared=shared)


def _keep_start(node: Node, kept: int, reason: Reason) -> Node:
    """Return `node` with only the first `kept` characters of its text."""
    whole = node.text
    kept_marks = tuple((offset, line) for offset, line in whole.marks if offset < kept)
    # `when_to_use` may be written above the description, so the lost lines come in any order.
    lost_lines = [whole.line_at(kept), whole.line_at(len(whole.text))]
    lost_lines += [line for offset, line in whole.marks if offset >= kept]
    return node._replace(
        text=Excerpt(whole.text[:kept], kept_marks) if kept else NO_TEXT,
        omissions=(Omission(min(lost_lines), max(lost_lines), reason), *node.omissions),
        lost_bytes=len(whole.text[kept:].encode(errors="replace")) if reason.cause is Cause.OVER_BUDGET else 0,
    )
