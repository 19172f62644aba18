"""All that the settings say about the skill listing, as a value that start folders can share."""

import math
import re
from typing import NamedTuple

from ctxtest.agents.claude.extensions import bundled, reasons
from ctxtest.agents.claude.settings import Settings
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Place, Reason

BUDGET_VARIABLE = "SLASH_COMMAND_TOOL_CHAR_BUDGET"

_DEFAULT_DESCRIPTION_LIMIT = 1536
_DEFAULT_FRACTION = 0.01
_SMALL_MODELS = r"claude-(?:opus|sonnet|haiku)-4-[56](?!\d)|claude-sonnet-4-\d{8}"
_LARGE_MODELS = r"(?:default|opus|opusplan|sonnet|haiku|claude-(?:opus-(?:4-7|5-6)|sonnet-5(?:-6)?|haiku-5-5))$"


class Override(NamedTuple):
    name: str
    mode: str
    place: Place


class Policy(NamedTuple):
    budget: int
    budget_fix: str
    description_limit: int
    overrides: tuple[Override, ...]
    usage: tuple[tuple[str, float], ...]
    bundled: tuple[str, ...]
    no_listing: Reason | None
    """Why the model gets no listing at all. Slash commands stay."""
    notes: tuple[str, ...]


def read_policy(project: Project, settings: Settings, no_skill_tool: Reason | None) -> Policy:
    limit = settings.value("skillListingMaxDescChars")
    fixed = _fixed_budget(settings)
    model = _model(settings)
    is_known = (
        fixed
        or re.search(_SMALL_MODELS, model.removesuffix("[1m]"))
        or re.match(_LARGE_MODELS, model.removesuffix("[1m]"))
    )
    note = f"Claude Code's skill list budget for the model {model} was never observed, so the default model's is used."
    return Policy(
        budget=fixed or _model_budget(settings, model),
        budget_fix=f"raise {BUDGET_VARIABLE if fixed else '`skillListingBudgetFraction`'}",
        description_limit=int(limit.value) if limit else _DEFAULT_DESCRIPTION_LIMIT,
        overrides=tuple(Override(name, at.value, at.place) for name, at in settings.entries("skillOverrides").items()),
        usage=_usage(settings),
        bundled=bundled.listed_names(settings),
        no_listing=_no_listing(project, settings) or no_skill_tool,
        notes=() if is_known else (note,),
    )


def _no_listing(project: Project, settings: Settings) -> Reason | None:
    for rule in settings.strings("permissions", "deny"):
        if rule.value in ("Skill", "Skill(*)"):
            return reasons.denied(project, rule, "the model gets no skill listing", Cause.MANUAL_ONLY)
    off = settings.switch("CLAUDE_CODE_DISABLE_ATTACHMENTS")
    return off and off._replace(cause=Cause.MANUAL_ONLY)


def _fixed_budget(settings: Settings) -> int:
    written = settings.env.get(BUDGET_VARIABLE, "").strip()
    return int(written) if re.fullmatch(r"[0-9]{1,15}", written) else 0


def _model(settings: Settings) -> str:
    setting = settings.value("model")
    return (settings.env.get("ANTHROPIC_MODEL") or (setting and setting.value) or "default").lower()


def _model_budget(settings: Settings, model: str) -> int:
    is_small = bool(re.search(_SMALL_MODELS, model.removesuffix("[1m]")))
    is_wide = (model.endswith("[1m]") or not is_small) and not settings.flag("CLAUDE_CODE_DISABLE_1M_CONTEXT")
    fraction = settings.value("skillListingBudgetFraction")
    characters = (1_000_000 if is_wide else 200_000) * (4 if is_small else 3)
    return max(1, math.floor(characters * (fraction.value if fraction else _DEFAULT_FRACTION)))


def _usage(settings: Settings) -> tuple[tuple[str, float], ...]:
    counts = ((name, use.get("usageCount")) for name, use in settings.skill_usage.items() if isinstance(use, dict))
    return tuple((name, count) for name, count in counts if isinstance(count, int | float))
