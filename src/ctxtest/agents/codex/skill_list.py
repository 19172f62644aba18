"""The list of skills that the model gets, and what its token budget squeezes out."""

from enum import IntEnum
from typing import NamedTuple

from ctxtest.agents.codex.config import Config, context_window
from ctxtest.agents.kit.nodes import combine, withheld
from ctxtest.agents.kit.walk import by_path_parts
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.rust import byte_length
from ctxtest.graph import NO_TEXT, Budget, Cause, Graph, Node, Omission, Place, Problem, Reason, SharedCause
from ctxtest.wording import shorten

BUNDLED = {"imagegen": 570, "openai-docs": 624, "skill-creator": 106, "skill-installer": 225}
"""The skills that come with Codex, and the length of each one's description."""

_MAX_CONFIGURED_TOKENS = 10_000
_MAX_DESCRIPTION_LENGTH = 1024
_FIX = "Remove or disable some skills, or raise skills.max_context_tokens (10,000 at most)."
_NO_DESCRIPTIONS = Reason(
    Cause.NOT_LISTED,
    "Codex lists a skill's name and path, without its description.",
    "Set features.omit_skill_descriptions = false in config.toml, or move the text into AGENTS.md.",
)
_TOO_LONG = Reason(Cause.TOO_LARGE, "Codex lists at most 1,024 characters of a description.", "Shorten it.")
_OTHER_KEYS = Reason(Cause.NOT_LISTED, "Codex lists only a skill's name and description.", "Move the text there.")


class Rank(IntEnum):
    """Whose a skill is. A lower rank gets room in the list first."""

    BUNDLED = 0
    ADMIN = 1
    REPO = 2
    USER = 3


class Candidate(NamedTuple):
    """A skill that is listed if there is room."""

    rank: Rank
    name: str
    real_path: str
    listed_path: str
    root: str
    """The folder that its short path starts at."""
    description: str
    node: Node | None
    """A bundled skill has none."""


class _Preamble(NamedTuple):
    """The bytes of the list's own wording, in each of its two forms."""

    with_absolute_paths: int
    with_table_of_roots: int


_PREAMBLE_WITH_DESCRIPTIONS = _Preamble(451, 310)
_PREAMBLE_WITHOUT_DESCRIPTIONS = _Preamble(437, 296)


class _Fit(NamedTuple):
    """How much of each skill fits in the list, and the tokens that this costs."""

    kept: list[int | None]
    """For each skill, the characters of its description that are shown. None is a skill that is left out."""
    cost: int


def list_skills(project: Project, config: Config, candidates: list[Candidate]) -> Graph:
    """Return the skills as the list has them. `candidates` come in the order of the search."""
    if not config.get("skills", "include_instructions", default=True):
        why = "Codex lists no skills, because skills.include_instructions is false."
        reason = Reason(Cause.EXCLUDED, why, "Remove that key.", config.place("skills", "include_instructions"))
        return Graph(tuple(withheld(skill.node, reason) for skill in candidates if skill.node))

    roots = dict.fromkeys(skill.root for skill in candidates)
    aliases = {root: f"r{index}" for index, root in enumerate(roots)}
    ordered = sorted(candidates, key=lambda skill: (skill.rank, skill.name, by_path_parts(skill.real_path)))
    if config.feature("omit_skill_descriptions", default=True):
        preamble = _PREAMBLE_WITHOUT_DESCRIPTIONS
        descriptions = [""] * len(ordered)
    else:
        preamble = _PREAMBLE_WITH_DESCRIPTIONS
        descriptions = [shorten(skill.description, _MAX_DESCRIPTION_LENGTH) for skill in ordered]
    limit = _token_limit(config)
    fit = _best_fit(ordered, descriptions, aliases, limit, preamble)

    over_budget = f"Codex's skill list is over its budget of {limit:,} tokens"
    losses = "skills are left out" if None in fit.kept else "descriptions are shortened"
    shared = SharedCause(Place(project.root), f"{over_budget}, so {losses}.", _FIX)
    parts = [
        _as_listed(skill.node, description, kept, over_budget, shared)
        for skill, description, kept in zip(ordered, descriptions, fit.kept, strict=True)
        if skill.node
    ]
    return combine([*parts, Graph(budgets=(Budget("skill list", fit.cost, limit, "tokens"),))])


def _token_limit(config: Config) -> int:
    configured = config.get("skills", "max_context_tokens", default=0)
    if configured > 0:
        return min(configured, _MAX_CONFIGURED_TOKENS)
    return max(1, context_window(config) * 2 // 100)


def _tokens(byte_count: int) -> int:
    """Return Codex's estimate: four bytes to a token, rounded up."""
    return (byte_count + 3) // 4


def _best_fit(
    skills: list[Candidate], descriptions: list[str], aliases: dict[str, str], limit: int, preamble: _Preamble
) -> _Fit:
    """Return the form of the list that shows more: with absolute paths, or with short ones and a table of roots."""
    absolute = _fit([_line_bytes(skill, skill.listed_path) for skill in skills], descriptions, limit)
    table_bytes = sum(byte_length(f"- `{alias}` = `{root}`\n") for root, alias in aliases.items())
    table_cost = max(0, _tokens(preamble.with_table_of_roots + table_bytes) - _tokens(preamble.with_absolute_paths))
    if table_cost >= limit:
        return absolute
    line_sizes = []
    for skill in skills:
        short_path = f"{aliases[skill.root]}/{paths.relative(skill.listed_path, skill.root)}"
        line_sizes.append(_line_bytes(skill, short_path))
    short = _fit(line_sizes, descriptions, limit - table_cost)
    return max(absolute, short._replace(cost=short.cost + table_cost), key=_merit)


def _merit(fit: _Fit) -> tuple[int, int, int]:
    """Return a key that prefers more skills, then more characters of description, then fewer tokens."""
    shown = [length for length in fit.kept if length is not None]
    return len(shown), sum(shown), -fit.cost


def _line_bytes(skill: Candidate, path: str) -> int:
    return byte_length(f"- {skill.name}: (file: {path})\n")


def _fit(line_sizes: list[int], descriptions: list[str], limit: int) -> _Fit:
    """Return what fits in `limit` tokens. `line_sizes` are the bytes of each skill's line without a description."""
    whole_cost = 0
    for size, description in zip(line_sizes, descriptions, strict=True):
        if description:
            size += byte_length(f"{description} ")
        whole_cost += _tokens(size)
    if whole_cost <= limit:
        return _Fit([len(description) for description in descriptions], whole_cost)
    bare_costs = [_tokens(size) for size in line_sizes]
    if sum(bare_costs) <= limit:
        return _share_out(line_sizes, descriptions, limit)
    kept: list[int | None] = []
    used = 0
    for cost in bare_costs:
        if used + cost <= limit:
            kept.append(0)
            used += cost
        else:
            kept.append(None)
    return _Fit(kept, used)


def _share_out(line_sizes: list[int], descriptions: list[str], limit: int) -> _Fit:
    """Return the fit in which the descriptions are dealt out a character at a time, to each skill in turn."""
    sizes = list(line_sizes)
    kept = [0] * len(sizes)
    used = sum(map(_tokens, sizes))
    growing = [index for index, description in enumerate(descriptions) if description]
    while growing:
        still_growing = []
        for index in growing:
            description = descriptions[index]
            size = sizes[index] + byte_length(description[kept[index]])
            if kept[index] == 0:
                size += 1  # The space after a description.
            extra = _tokens(size) - _tokens(sizes[index])
            if used + extra > limit:
                continue
            sizes[index] = size
            kept[index] += 1
            used += extra
            if kept[index] < len(description):
                still_growing.append(index)
        growing = still_growing
    return _Fit(list(kept), used)


def _as_listed(node: Node, description: str, kept: int | None, over_budget: str, shared: SharedCause) -> Graph:
    """Return the graph of a skill of whose description `kept` characters fit, with a problem if that is a loss."""
    if kept == len(description):
        if not description:
            rest = _NO_DESCRIPTIONS
        elif len(node.text.text) > _MAX_DESCRIPTION_LENGTH:
            rest = _TOO_LONG
        else:
            rest = _OTHER_KEYS
        return Graph((_with_description(node, description, rest),))
    loss = f"{node.name} is left out" if kept is None else f"the description of {node.name} is shortened"
    problem = Problem(Code.SKILL_LIST_LIMIT, Place(node.path), f"{over_budget}, so {loss}.", _FIX, shared=shared)
    reason = Reason(Cause.OVER_BUDGET, problem.message, _FIX)
    if kept is None:
        return Graph((withheld(node, reason),), (problem,))
    shortened = _with_description(node, description[:kept], reason)
    return Graph((shortened._replace(lost_bytes=byte_length(description[kept:])),), (problem,))


def _with_description(node: Node, description: str, rest: Reason) -> Node:
    """Return `node` with the text that is listed. `rest` is why the remainder of the frontmatter does not arrive."""
    body = node.omissions[0]
    frontmatter = Omission(1, body.first_line - 1, rest)
    text = node.text._replace(text=description) if description else NO_TEXT
    return node._replace(text=text, omissions=(frontmatter, body))
