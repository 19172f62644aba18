"""The list of skills that the model gets, and what its token budget squeezes out."""

from enum import IntEnum
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.models import context_window
from ctxtest.agents.codex.parts import withheld
from ctxtest.agents.codex.text import byte_length, tokens
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import NO_TEXT, Budget, Cause, Graph, Node, Omission, Place, Problem, Reason, SharedCause

BUNDLED = {"imagegen": 570, "openai-docs": 624, "skill-creator": 106, "skill-installer": 225}
"""The skills that come with Codex, and the length of each one's description."""
_MAX_CONFIGURED_TOKENS = 10_000
_MAX_DESCRIPTION = 1024
# The bytes of the list's own wording, with absolute paths and with a table of roots, without and with descriptions.
_PREAMBLE_BYTES = {False: (437, 296), True: (451, 310)}
_FIX = "Remove or disable some skills, or raise skills.max_context_tokens (10,000 at most)."
_NO_DESCRIPTIONS = Reason(
    Cause.NOT_LISTED,
    "Codex lists a skill's name and path, without its description.",
    "Set features.omit_skill_descriptions = false in config.toml, or move the text into AGENTS.md.",
)
_TOO_LONG = Reason(Cause.TOO_LARGE, "Codex lists at most 1,024 characters of a description.", "Shorten it.")
_OTHER_KEYS = Reason(Cause.NOT_LISTED, "Codex lists only a skill's name and description.", "Move the text there.")


class Rank(IntEnum):
    BUNDLED = 0
    ADMIN = 1
    REPO = 2
    USER = 3


class Candidate(NamedTuple):
    rank: Rank
    name: str
    real_path: str
    listed_path: str
    root: str
    description: str
    node: Node | None
    """A bundled skill has none."""


class _Fit(NamedTuple):
    kept: list[int | None]
    """For each skill, the characters of its description that are shown. None is a skill that is left out."""
    cost: int

    @property
    def merit(self) -> tuple[int, int, int]:
        return -self.kept.count(None), sum(filter(None, self.kept)), -self.cost


def list_skills(project: Project, config: Config, candidates: list[Candidate]) -> Graph:
    """`candidates` come in the order of the scan."""
    if not config.get("skills", "include_instructions", default=True):
        why, place = "skills.include_instructions is false.", config.place("skills", "include_instructions")
        reason = Reason(Cause.EXCLUDED, f"Codex lists no skills, because {why}", "Remove that key.", place)
        return Graph(nodes=tuple(withheld(skill.node, reason) for skill in candidates if skill.node))
    limit, described = _token_limit(config), not config.feature("omit_skill_descriptions", default=True)
    aliases = {root: f"r{index}" for index, root in enumerate(dict.fromkeys(skill.root for skill in candidates))}
    ordered = sorted(candidates, key=lambda skill: (skill.rank, skill.name, skill.real_path.split("/")))
    descriptions = [_capped(skill.description) if described else "" for skill in ordered]
    fit = _best_fit(ordered, descriptions, aliases, limit, described)
    full = f"Codex's skill list is over its budget of {limit:,} tokens"
    losses = "skills are left out" if None in fit.kept else "descriptions are shortened"
    shared = SharedCause(Place(project.root), f"{full}, so {losses}.", _FIX)
    judged = [
        _judge(skill.node, description, kept, full, shared)
        for skill, description, kept in zip(ordered, descriptions, fit.kept, strict=True)
        if skill.node
    ]
    problems = tuple(problem for _, problem in judged if problem)
    return Graph(
        tuple(node for node, _ in judged), problems, budgets=(Budget("skill list", fit.cost, limit, "tokens"),)
    )


def _token_limit(config: Config) -> int:
    configured = config.get("skills", "max_context_tokens", default=0)
    return min(configured, _MAX_CONFIGURED_TOKENS) if configured > 0 else max(1, context_window(config) * 2 // 100)


def _capped(description: str) -> str:
    return description if len(description) <= _MAX_DESCRIPTION else description[: _MAX_DESCRIPTION - 3] + "..."


def _best_fit(
    skills: list[Candidate], descriptions: list[str], aliases: dict[str, str], limit: int, described: bool
) -> _Fit:
    """Codex tries absolute paths, and short paths with a table of roots, and sends whichever shows more."""
    absolute = _fit([_line_bytes(skill, skill.listed_path) for skill in skills], descriptions, limit)
    plain_preamble, table_preamble = _PREAMBLE_BYTES[described]
    table = sum(byte_length(f"- `{alias}` = `{root}`\n") for root, alias in aliases.items())
    table_cost = max(0, tokens(table_preamble + table) - tokens(plain_preamble))
    if table_cost >= limit:
        return absolute
    lines = [
        _line_bytes(skill, f"{aliases[skill.root]}/{paths.relative(skill.listed_path, skill.root)}") for skill in skills
    ]
    short = _fit(lines, descriptions, limit - table_cost)
    return max(absolute, short._replace(cost=short.cost + table_cost), key=lambda fit: fit.merit)


def _line_bytes(skill: Candidate, path: str) -> int:
    return byte_length(f"- {skill.name}: (file: {path})\n")


def _fit(bare: list[int], descriptions: list[str], limit: int) -> _Fit:
    whole = sum(
        tokens(size + (byte_length(text) + 1 if text else 0)) for size, text in zip(bare, descriptions, strict=True)
    )
    if whole <= limit:
        return _Fit([len(text) for text in descriptions], whole)
    if sum(map(tokens, bare)) <= limit:
        return _share_out(bare, descriptions, limit)
    kept: list[int | None] = []
    used = 0
    for cost in map(tokens, bare):
        fits = used + cost <= limit
        kept.append(0 if fits else None)
        used += cost * fits
    return _Fit(kept, used)


def _share_out(bare: list[int], descriptions: list[str], limit: int) -> _Fit:
    """Deals out the descriptions a character at a time, to each skill in turn."""
    sizes, kept, used = list(bare), [0] * len(bare), sum(map(tokens, bare))
    growing = [index for index, text in enumerate(descriptions) if text]
    while growing:
        turn, growing = growing, []
        for index in turn:
            size = sizes[index] + byte_length(descriptions[index][kept[index]]) + (kept[index] == 0)
            extra = tokens(size) - tokens(sizes[index])
            if used + extra <= limit:
                sizes[index], kept[index], used = size, kept[index] + 1, used + extra
                growing += [index] if kept[index] < len(descriptions[index]) else []
    return _Fit(list(kept), used)


def _judge(
    node: Node, description: str, kept: int | None, full: str, shared: SharedCause
) -> tuple[Node, Problem | None]:
    if kept == len(description):
        cut = _TOO_LONG if len(node.text.text) > _MAX_DESCRIPTION else _OTHER_KEYS
        return _listed(node, description, cut if description else _NO_DESCRIPTIONS), None
    loss = f"{node.name} is left out" if kept is None else f"the description of {node.name} is shortened"
    problem = Problem(Code.SKILL_LIST_LIMIT, Place(node.path), f"{full}, so {loss}.", _FIX, shared=shared)
    reason = Reason(Cause.OVER_BUDGET, problem.message, _FIX)
    if kept is None:
        return withheld(node, reason), problem
    return _listed(node, description[:kept], reason)._replace(lost_bytes=byte_length(description[kept:])), problem


def _listed(node: Node, description: str, rest: Reason) -> Node:
    """`rest` is why the remainder of the frontmatter does not arrive."""
    frontmatter = Omission(1, node.omissions[0].first_line - 1, rest)
    text = node.text._replace(text=description) if description else NO_TEXT
    return node._replace(text=text, omissions=(frontmatter, *node.omissions))
