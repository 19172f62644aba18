"""Which skill a name in a subagent's `skills` stands for, and whether Claude Code preloads it."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude.skill_budget import BUNDLED_NAMES
from ctxtest.agents.claude.skill_files import Skill
from ctxtest.agents.claude.skills import SkillListing
from ctxtest.graph import Cause, Reason


class Preload(NamedTuple):
    """What comes of one name."""

    skill: Skill | None = None
    """None if no skill answers to the name."""
    obstacle: Reason | None = None
    """Why the skill is skipped all the same."""


class Preloads:
    """The skills that a subagent can preload while its parent has read nothing."""

    def __init__(self, listing: SkillListing, waiting: Sequence[Skill]) -> None:
        self._listing = listing
        self._waiting = {skill.name: skill for skill in waiting}
        self._by_name = {skill.name: skill for skill in listing.known_skills()}
        self._by_last_part: dict[str, Skill] = {}
        for skill in listing.known_skills():
            if skill.alias:
                self._by_name.setdefault(skill.alias, skill)
            self._by_last_part.setdefault(skill.name.rpartition(":")[2], skill)

    @property
    def names(self) -> list[str]:
        """Return the names that stand for a skill as they are."""
        return [*self._by_name, *self._waiting]

    def find(self, name: str, subagent: str) -> Preload:
        """Return what `name` gives. A short name also finds a plugin's skill, or a command in a subfolder."""
        plugin = subagent.partition(":")[0]
        skill = self._by_name.get(name)
        if skill is None and name not in BUNDLED_NAMES:
            skill = self._by_name.get(f"{plugin}:{name}") or self._by_last_part.get(name)
        if skill:
            hidden = self._listing.why_not_invocable(skill)
            if hidden:
                return Preload(skill, hidden._replace(why=f"Claude Code does not preload `{name}`. {hidden.why}"))
            return Preload(skill)
        if name in self._waiting:
            why = f"Claude Code preloads `{name}` only once the main conversation reads a file in its `paths`."
            return Preload(self._waiting[name], Reason(Cause.EXCLUDED, why, "Remove the skill's `paths`."))
        return Preload()
